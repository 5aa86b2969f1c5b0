import { createInterface } from 'node:readline';
import { openChat } from './chat.js';

const chat = openChat({
  baseURL: process.env.GATEWAY_URL ?? 'http://127.0.0.1:4401/v1',
  apiKey: process.env.CHANGEOVER_APP_TOKEN,
  model: 'help-centre',
});
const print = (piece) => process.stdout.write(piece);

console.log('Ask about returns, shipping, the warranty or vouchers. An empty line regenerates the last answer.');
for await (const line of createInterface({ input: process.stdin })) {
  if (line) await chat.ask(line, print);
  else if (chat.title()) await chat.regenerate(print);
  print('\n');
}
if (chat.title()) console.log(`That was "${chat.title()}".`);
