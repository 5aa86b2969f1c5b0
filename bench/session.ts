import { sql } from 'kysely';
import { request } from 'undici';
import { table } from '../cli/render/terminal.ts';
import type { Database } from '../store/database.ts';
import { type GatewayUnderTest, startChangeover } from './gateway.ts';
import { benchProvider } from './provider.ts';
import { withStack } from './stack.ts';

const TURNS = 200;
const BYTES = 1_000_000;

/** Random words, which compress no better than real text does. */
function wordsFrom(seed: number): (bytes: number) => string {
  let state = seed;
  const next = (below: number): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
  return (bytes) => {
    let text = '';
    while (text.length < bytes) text += next(6) === 0 ? ' ' : String.fromCharCode(97 + next(26));
    return text;
  };
}

/** How much write-ahead log one long conversation causes, when the app sends its whole history with each turn. */
export function session(): Promise<string[]> {
  return withStack(async (stack) => {
    const words = wordsFrom(1);
    const provider = await benchProvider({ reply: () => words(BYTES / TURNS / 5) });
    try {
      const gateway = await startChangeover(stack, provider.url);
      const rows = [
        ['with an id', ...(await converse(stack.db, gateway, words, { 'x-conversation-id': 'session' }))],
        ['with no id', ...(await converse(stack.db, gateway, words, {}))],
      ];
      return table('lrrr', [`${TURNS} turns`, 'text kB', 'write-ahead log kB', 'bytes for each byte'], rows);
    } finally {
      await provider.close();
    }
  });
}

/** Each turn is stored before the next is sent, as with a real model, so that no batch can hide a rewrite. */
async function converse(
  db: Database,
  gateway: GatewayUnderTest,
  words: (bytes: number) => string,
  headers: Record<string, string>,
): Promise<string[]> {
  await gateway.reset();
  // The first change to each page after a checkpoint logs the whole page, and that counts too.
  await sql`checkpoint`.execute(db);
  const position = async (): Promise<number> => {
    const { rows } = await sql<{ at: string }>`select pg_current_wal_insert_lsn() - '0/0' as at`.execute(db);
    return Number(rows[0]?.at);
  };
  const before = await position();
  const messages = [{ role: 'system', content: 'You help the customers of a grocery shop.' }];
  for (let turn = 1; turn <= TURNS; turn++) {
    messages.push({ role: 'user', content: words((4 * BYTES) / TURNS / 5) });
    const { body } = await request(`${gateway.url}/v1/chat/completions`, {
      method: 'POST',
      headers: { ...gateway.headers, ...headers },
      body: JSON.stringify({ model: 'bench', messages }),
    });
    const { choices } = (await body.json()) as { choices: [{ message: { role: string; content: string } }] };
    messages.push(choices[0].message);
    await gateway.settled(turn);
  }
  const [logged, text] = [(await position()) - before, messages.reduce((sum, { content }) => sum + content.length, 0)];
  return [(text / 1000).toFixed(0), (logged / 1000).toFixed(0), (logged / text).toFixed(2)];
}
