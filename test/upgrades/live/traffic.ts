import { CHAT, detailsEvent, messageAttributes, span, traces } from '../../support/otlp.ts';
import { answerTo, OLD, type Said, type Shop } from './shop.ts';

const user = (content: unknown) => ({ role: 'user', content });
const system = (content: string) => ({ role: 'system', content });
const turn = (question: string) => [user(question), { role: 'assistant', content: answerTo(question) }];

/** PostgreSQL's `text` and `jsonb` can hold neither character. */
const ODD = 'A NUL \0 and half a pair \ud83d here';
const TOOLS = [
  { type: 'function', function: { name: 'find_order', description: ODD, parameters: { type: 'object' } } },
];

/** An app that sends its whole history each time, and runs the tools that it is asked to. */
export function chat(shop: Shop, id: string, params: object = {}) {
  const history: object[] = [];
  return async (question: unknown, { lead = [] as object[], via = undefined as 'remote' | undefined } = {}) => {
    history.push(user(question));
    for (;;) {
      const { reply, arm } = await shop.send(id, { ...params, messages: [...lead, ...history] }, { via });
      const message: { tool_calls?: { id: string }[] } | undefined = reply.choices?.[0].message;
      if (message) history.push(message);
      if (!message?.tool_calls) return arm;
      history.push({ role: 'tool', tool_call_id: message.tool_calls[0].id, content: '{"state":"packed"}' });
    }
  };
}

/** Sends each kind of conversation that is hard to carry over. Some are left open, to go on after the upgrade. */
export async function sendAwkward(shop: Shop) {
  const tools = chat(shop, 'tools', { tools: TOOLS, temperature: 0.2 });
  for (const question of ['Where is my order?', 'Is it cold outside?', 'And my other order?']) await tools(question);

  const changing = chat(shop, 'changing');
  for (const hour of [1, 2, 3]) await changing(`Open at ${hour}?`, { lead: [system(`It is ${hour} o'clock.`)] });

  const regenerated = [...turn('Any rice?'), user('Any beans?')];
  for (const length of [1, 3, 3]) await shop.send('regenerated', { messages: regenerated.slice(0, length) });

  const failed = chat(shop, 'failed');
  for (const question of ['Any milk?', 'Is there an outage?']) await failed(question);
  const recovered = chat(shop, 'recovered');
  for (const question of ['Another outage?', 'Any bread?']) await recovered(question);

  const unreadable = { messages: [{ role: 7 }] };
  await shop.send('lost', unreadable);
  await chat(shop, 'partly-lost')('Any salt?');
  await shop.send('partly-lost', unreadable);

  await chat(shop, 'odd')(ODD);
  const image = { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } };
  await chat(shop, 'image')([{ type: 'text', text: 'Is this ripe?' }, image]);
  await chat(shop, '')('Who am I?');

  const spooled = chat(shop, 'spooled');
  await spooled('Any tea?');

  // Only its first request names it, so the rest depend on the stored links.
  let previous: string | undefined;
  const chain = async (input: string) => {
    previous = (await shop.send(previous ? '' : 'chain', { input, previous_response_id: previous })).reply.id;
  };
  for (const input of ['Any figs?', 'Any dates?']) await chain(input);

  const imported = { id: 'imported', model: OLD, category: 'allergens', messages: [system(ODD), ...turn('Any nuts?')] };
  await shop.import([imported, { ...imported, id: 'replaced' }]);

  const call = (...questions: string[]) =>
    messageAttributes(...questions.flatMap((question) => [question, answerTo(question)]));
  const labels = { ...CHAT, 'changeover.category': 'allergens' };
  const traced = [['Any soy?'], ['Any soy?', 'Any eggs?']].map((questions, second) =>
    span({ ...labels, 'session.id': 'traced', ...call(...questions) }, undefined, second),
  );
  const root = span({ 'session.id': 'late-root' });
  const orphans = [['Any oats?'], ['Any oats?', 'Any rye?']].map((questions, second) =>
    span({ ...labels, ...call(...questions) }, root, second),
  );
  const secondRoot = span({ 'session.id': 'late-root-with-history' });
  const withHistory = span({ ...labels, ...call('Any corn?', 'Any wheat?') }, secondRoot);
  const textless = span({ ...labels, 'session.id': 'late-text' });
  await shop.export('traces', traces([...traced, ...orphans, withHistory, textless]));

  return {
    conversations: 17,
    /** What the calls that wait for their root are stored under. */
    orphaned: [root.traceId, secondRoot.traceId],
    whileDatabaseIsAway: () => spooled('Any coffee?', { via: 'remote' }),
    /** Returns the questions that each conversation then holds. */
    async goOn(): Promise<Record<string, string[]>> {
      await tools('When does it come?');
      await spooled('Any cocoa?');
      await chain('Any plums?');
      await shop.import([imported, { ...imported, id: 'replaced', messages: turn('Any seeds?') }]);
      await shop.export('traces', traces([root, secondRoot, ...traced]));
      await shop.export('logs', {
        resourceLogs: [{ scopeLogs: [{ logRecords: [detailsEvent(textless, call('Any fish?'))] }] }],
      });
      return {
        tools: ['Where is my order?', 'Is it cold outside?', 'And my other order?', 'When does it come?'],
        spooled: ['Any tea?', 'Any coffee?', 'Any cocoa?'],
        chain: ['Any figs?', 'Any dates?', 'Any plums?'],
        imported: ['Any nuts?'],
        replaced: ['Any seeds?'],
        traced: ['Any soy?', 'Any eggs?'],
        'late-root': ['Any oats?', 'Any rye?'],
        'late-root-with-history': ['Any corn?', 'Any wheat?'],
        'late-text': ['Any fish?'],
      };
    },
  };
}

/** The questions and the answers, without instructions and tool calls. */
export const spoken = (messages: Said[]) =>
  messages.filter(({ role, content }) => content && /user|assistant/.test(role)).map(({ content }) => content);
