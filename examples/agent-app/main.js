import { createInterface } from 'node:readline';
import { openChat } from './chat.js';

const chat = openChat({
  baseURL: process.env.GATEWAY_URL ?? 'http://127.0.0.1:4401/v1',
  apiKey: process.env.CHANGEOVER_APP_TOKEN,
  model: 'support',
});

console.log('Ask about an order, from A-1001 to A-1004.');
for await (const line of createInterface({ input: process.stdin })) console.log(await chat.ask(line));
