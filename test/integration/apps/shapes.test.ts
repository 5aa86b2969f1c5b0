import type OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import {
  chatOf,
  clientOf,
  EQUAL,
  OLD,
  right,
  type Setting,
  system,
  useChangeover,
  user,
  WORSE,
  wrong,
} from './harness.ts';
import { type Model, Refusal } from './provider.ts';

// Apps that are not one growing chat, each with the one trait that a transcript of its messages cannot hold.

const connect = useChangeover();

const PASSED_SHADOW = /^shadow pass, awaiting_approval/;

/** Serves 8 customers, and shadows a model that is the same as the baseline. */
async function shadowEqual(model: Model, setting: Omit<Setting, 'models'>) {
  const app = await connect({ models: { [OLD]: model, [EQUAL]: model }, ...setting });
  await app.serve(8);
  const { outcome, view } = await app.rollOut(EQUAL, { through: 'shadow' });
  return { outcome, pairs: view.gates.shadow?.categories.help, refused: app.provider.refused };
}

const ALL_TIED = { outcome: expect.stringMatching(PASSED_SHADOW), pairs: { ties: 8 } };

describe('every answer that was served counts', () => {
  test('a bad answer between a query rewrite and a title stops the canary', async () => {
    const app = await connect({
      models: {
        [OLD]: right,
        [WORSE]: (request) =>
          request.instructions === 'Answer.' && request.question.includes('recall') ? wrong() : right(request),
      },
      async visit({ id, n, arm }, connection) {
        const chat = chatOf(connection, id);
        // The recall begins during the canary, so no earlier step can see the flaw.
        const question = user(`Is kettle ${n} ${arm ? 'in the recall' : 'in stock'}?`);
        for (const job of ['Write a query.', 'Answer.', 'Write a title.']) await chat([system(job), question]);
      },
    });
    await app.serve(8);
    expect((await app.rollOut(WORSE)).outcome).toMatch(/^canary fail, rolled_back/);
  });

  test('answers that were regenerated until they were good stop the canary', async () => {
    const tried = new Set<string>();
    const app = await connect({
      models: {
        [OLD]: right,
        [WORSE]: (request) => {
          const slips = /kettle \d*[012] in the recall/.test(request.question) && !tried.has(request.question);
          tried.add(request.question);
          return slips ? wrong() : right(request);
        },
      },
      async visit({ id, n, arm }, connection) {
        const ask = () => chatOf(connection, id)([user(`Is kettle ${n} ${arm ? 'in the recall' : 'in stock'}?`)]);
        while ((await ask()).content?.includes('WRONG'));
      },
    });
    await app.serve(8);
    const { outcome, view } = await app.rollOut(WORSE, { each: 30 });
    expect(outcome).toMatch(/^canary fail, rolled_back/);
    expect(view.gates.canary?.categories).toMatchObject({ help: { candidate: { passed: 21, runs: 30 } } });
  });

  test('an equal model passes the shadow, though half of the baseline’s bad answers were regenerated', async () => {
    const badOneTimeInTen = (): Model => {
      let answers = 0;
      return (request) => (request.question.includes('kettle') && ++answers % 10 === 0 ? wrong() : right(request));
    };
    let bad = 0;
    const app = await connect({
      models: { [OLD]: badOneTimeInTen(), [EQUAL]: badOneTimeInTen() },
      async visit({ id, n }, connection) {
        const ask = () => chatOf(connection, id)([user(`Is kettle ${n} in stock?`)]);
        if ((await ask()).content?.includes('WRONG') && ++bad % 2 === 0) await ask();
      },
    });
    // With fewer, twice as many losses as wins could be chance, and would pass too.
    await app.serve(320);
    expect((await app.rollOut(EQUAL, { through: 'shadow' })).outcome).toMatch(PASSED_SHADOW);
  });

  test('200 customers who open with "Hi" and send no id are 200 conversations, and their follow-ups count', async () => {
    const greeting: Model = (request) => (request.question === 'Hi' ? { text: 'Hello!' } : right(request));
    const app = await connect({
      models: { [OLD]: greeting, [WORSE]: (request) => (request.messages.length > 1 ? wrong() : greeting(request)) },
      config: { rollout: { shadow: { duration: '0s', lookback: '1h', min_conversations: 8, sample: 40 } } },
      async visit({ n }, connection) {
        const chat = chatOf(connection);
        const opening = n < 200 ? [user('Hi'), await chat([user('Hi')])] : [];
        await chat([...opening, user(`Is kettle ${n} in stock?`)]);
      },
    });
    // The last 20 come straight to the point, and alone would be enough to pass on.
    await app.serve(220);
    expect((await app.traffic()).conversations).toBe(220);
    expect((await app.rollOut(WORSE, { through: 'shadow' })).outcome).toMatch(/^shadow fail, rejected/);
  });
});

const TOOLS = [{ type: 'function', function: { name: 'get_stock', parameters: { type: 'object' } } }];

/** Two turns, each with a tool loop. `first` has the parameters that only a turn's first call carries. */
function toolLoops(first: object = {}): Setting['visit'] {
  return async ({ id, n }, connection) => {
    const chat = chatOf(connection, id);
    const messages: OpenAI.ChatCompletionMessageParam[] = [];
    for (const item of ['kettle', 'lamp']) {
      messages.push(user(`Is ${item} ${n} in stock?`));
      const reply = await chat(messages, { tools: TOOLS, ...first });
      messages.push(reply, { role: 'tool', tool_call_id: reply.tool_calls?.[0].id ?? '', content: '3 left' });
      messages.push(await chat(messages, { tools: TOOLS }));
    }
  };
}

const looksUp: Model = (request) =>
  request.tools.length > 0 && !request.results.get_stock ? { call: ['get_stock', {}] } : right(request);

describe('a replay sends what the app sent, so an equal model passes', () => {
  test('when the app sends only its last 5 messages, to fit the context', async () => {
    const small: Model = (request) => {
      if (request.messages.length <= 5) return right(request, `Yes to "${request.question}"`);
      throw new Refusal('The maximum context length is exceeded.', 'context_length_exceeded');
    };
    const visit: Setting['visit'] = async ({ id, n }, connection) => {
      const messages: OpenAI.ChatCompletionMessageParam[] = [];
      for (let turn = 1; turn <= 6; turn++) {
        messages.push(user(`Is kettle ${n} in stock at shop ${turn}?`));
        messages.push(await chatOf(connection, id)(messages.slice(-5)));
      }
    };
    expect(await shadowEqual(small, { visit })).toMatchObject({ ...ALL_TIED, refused: [] });
  });

  test('when only a turn’s first call has tool_choice: required', async () => {
    const lazy: Model = (request) => {
      if (request.body.tool_choice === 'required') return { call: ['get_stock', {}] };
      return request.tools.length === 0 || request.results.get_stock ? right(request) : wrong('I expect so.');
    };
    const visit = toolLoops({ tool_choice: 'required' });
    expect(await shadowEqual(lazy, { visit })).toMatchObject({ ...ALL_TIED, refused: [] });
  });

  test('when the provider demands its reasoning_content back', async () => {
    const thinking: Model = (request) => {
      if (request.messages.some(({ calls, reasoning }) => calls.length > 0 && !reasoning))
        throw new Refusal('The reasoning_content in the thinking mode must be passed back to the API.');
      return { ...looksUp(request), reasoning: 'The stock list will say.' };
    };
    expect(await shadowEqual(thinking, { visit: toolLoops() })).toMatchObject(ALL_TIED);
  });

  test('when the new provider takes only call ids of 9 letters or digits', async () => {
    expect(await shadowEqual(looksUp, { visit: toolLoops(), elsewhere: [EQUAL] })).toMatchObject(ALL_TIED);
  });

  test('when a model asks again for an email that was redacted, and a worse one is still stopped', async () => {
    const careful: Model = (request) =>
      /receipt to [^@]+$/.test(request.question) ? wrong('That is no email address.') : right(request);
    const app = await connect({
      models: {
        [OLD]: careful,
        [EQUAL]: careful,
        [WORSE]: (request) => (request.question.includes('stock') ? wrong() : careful(request)),
      },
      visit: ({ id, n }, connection) =>
        chatOf(connection, id)([user(n % 2 ? `Is kettle ${n} in stock?` : `Send my receipt to jo${n}@example.com`)]),
    });
    await app.serve(56);
    expect((await app.rollOut(EQUAL, { through: 'shadow' })).outcome).toMatch(PASSED_SHADOW);
    expect((await app.rollOut(WORSE, { through: 'shadow' })).outcome).toMatch(/^shadow fail, rejected/);
  });
});

describe('a gate passes only what it saw', () => {
  test('a model at ten times the price is blocked, though the app streams without asking for usage', async () => {
    const app = await connect({
      models: { [OLD]: right, [WORSE]: right },
      prices: { [WORSE]: { input: 20, output: 80 } },
      async visit({ id, n }, connection) {
        const request = { model: connection.model, messages: [user(`Is kettle ${n} in stock?`)] };
        await clientOf(connection, id).chat.completions.stream(request).finalContent();
      },
    });
    await app.serve(8);
    const { outcome, view } = await app.rollOut(WORSE);
    expect(outcome).toMatch(/^canary inconclusive, blocked: A conversation costs \d{3,4}% more/);
    expect(view.gates.canary).toMatchObject({ accounts: { candidate: { estimated: 0, calls: { judged: 12 } } } });
  });

  test('an app that is sent photos in 30% of its conversations waits for an approver at the shadow', async () => {
    const photo = { type: 'image_url', image_url: { url: 'data:image/png;base64,iVBORw0KGgo=' } } as const;
    const app = await connect({
      models: { [OLD]: right, [EQUAL]: right },
      visit: ({ id, n }, connection) =>
        chatOf(
          connection,
          id,
        )([{ role: 'user', content: [{ type: 'text', text: `What is ${n}?` }, ...(n % 10 < 3 ? [photo] : [])] }]),
    });
    await app.serve(20);
    const { outcome, view } = await app.rollOut(EQUAL);
    expect(outcome).toMatch(/^shadow inconclusive, blocked: 6 of 20 conversations could not be compared/);
    expect(view.choices.override).toHaveProperty('effect');
  });
});
