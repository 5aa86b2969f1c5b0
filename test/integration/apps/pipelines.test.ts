import { createOpenAI } from '@ai-sdk/openai';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { generateText } from 'ai';
import type OpenAI from 'openai';
import { describe, expect, test, vi } from 'vitest';
import { RouteClient } from '../../../client/index.ts';
import {
  type Connection,
  type Customer,
  chatOf,
  clientOf,
  EQUAL,
  OLD,
  right,
  system,
  useChangeover,
  user,
  WORSE,
  wrong,
} from './harness.ts';
import type { Model, Reply, Request } from './provider.ts';

// More of the apps that teams run. In each, a worse model goes wrong in one call, which is not the conversation's last.

const connect = useChangeover();

interface Pipeline {
  /** `item` is what the customer asks about. */
  run: (item: string, customer: Customer, app: Connection) => Promise<unknown>;
  /** It is right only when it is sent what the app sends. */
  model: Model;
  /** The call in which a worse model goes wrong. */
  weakAt: (request: Request) => boolean;
  mistake?: Reply;
}

const QUEUE = { type: 'object', properties: { queue: { type: 'string' } }, required: ['queue'] };

const classifier: Pipeline = {
  run: (item, { id }, app) =>
    chatOf(app, id)([system('Choose a queue for the ticket.'), user(`My ${item} has stopped working.`)], {
      temperature: 0,
      response_format: { type: 'json_schema', json_schema: { name: 'ticket', schema: QUEUE } },
    }),
  model: ({ model, body }) =>
    body.response_format ? { text: JSON.stringify({ queue: 'repairs' }, null, model === OLD ? 0 : 1) } : wrong(),
  weakAt: () => true,
  mistake: { text: '{"queue":"WRONG"}' },
};

const fanOut: Pipeline = {
  async run(item, { id }, app) {
    const chat = chatOf(app, id);
    const sumUp = (page: number) => chat([system('Sum up the page.'), user(`Page ${page} of the reviews of ${item}.`)]);
    const parts = await Promise.all([1, 2, 3].map(sumUp));
    await chat([system('Join the summaries.'), user(parts.map(({ content }) => content).join('\n'))]);
  },
  model: (request) => (request.messages.length === 1 ? right(request, 'People like it.') : wrong()),
  weakAt: ({ question }) => question.startsWith('Page 2'),
};

const chained: Pipeline = {
  async run(item, { id }, app) {
    const tools = [{ type: 'function' as const, name: 'get_stock', parameters: { type: 'object' }, strict: false }];
    let previous_response_id: string | undefined;
    const send = async (input: OpenAI.Responses.ResponseCreateParams['input']) => {
      const request = { model: app.model, instructions: 'Check the stock.', tools, input, previous_response_id };
      const response = await clientOf(app, id).responses.create(request);
      previous_response_id = response.id;
      return response.output.find((one) => one.type === 'function_call');
    };
    const call = await send(`Is ${item} in stock?`);
    await send([{ type: 'function_call_output', call_id: call?.call_id ?? '', output: '3 left' }]);
    await send('Please hold one for me.');
  },
  model(request) {
    if (request.instructions !== 'Check the stock.') return wrong();
    if (request.messages.some(({ text }) => text === '3 left')) return right(request);
    return request.question.includes('in stock') ? { reasoning: 'Look it up.', call: ['get_stock', {}] } : wrong();
  },
  weakAt: ({ results }) => 'get_stock' in results,
};

const summarised: Pipeline = {
  async run(item, { id }, app) {
    const chat = chatOf(app, id);
    const messages: OpenAI.ChatCompletionMessageParam[] = [];
    for (const question of [`Is ${item} in stock?`, 'What does it cost?']) {
      messages.push(user(question));
      messages.push(await chat([system('Help the shopper.'), ...messages]));
    }
    const summary = await chat([system('Sum up the chat.'), ...messages, user('Sum it up.')]);
    await chat([system(`Help the shopper. So far: ${summary.content}`), user('Please hold one for me.')]);
  },
  model(request) {
    const { instructions, question, messages } = request;
    if (question === 'Sum it up.')
      return instructions === 'Sum up the chat.' ? right(request, messages[0].text) : wrong();
    const remembers = instructions.includes('So far') && messages.length === 1;
    return question.includes('hold one') && !remembers ? wrong() : right(request);
  },
  weakAt: ({ question }) => question === 'Sum it up.',
};

const selfCritique: Pipeline = {
  async run(item, { id }, app) {
    const chat = chatOf(app, id);
    const messages: OpenAI.ChatCompletionMessageParam[] = [system('Write the advert.'), user(`It is for ${item}.`)];
    for (let round = 0; round < 2; round++) {
      const draft = await chat(messages);
      const critique = await chat([system('Criticise the advert.'), user(draft.content ?? '')]);
      if (critique.content?.includes('It will do')) return;
      messages.push(draft, user(`Revise it: ${critique.content}`));
    }
  },
  model(request) {
    const { instructions, question } = request;
    if (instructions === 'Criticise the advert.')
      return right(request, question.includes('$20') ? 'It will do.' : 'Give the price.');
    if (instructions !== 'Write the advert.') return wrong();
    return right(request, question.includes('Give the price') ? 'Buy it for $20.' : 'Buy it.');
  },
  weakAt: ({ question }) => question.startsWith('Revise it'),
};

const traced: Pipeline = {
  async run(item, { id, arm = 'baseline' }, { apiUrl: url, apiKey: token, model: suite, providerUrl }) {
    const routes = new RouteClient({ url, token, suite, fallback: { model: OLD } });
    // A route client that has no answer in a second gives its fallback, which a busy machine could cause.
    const { release } = await vi.waitUntil(async () => {
      const assigned = await routes.assign(id);
      return assigned.release.id !== '' && assigned.arm === arm && assigned;
    }, 60_000);
    const exporter = new OTLPTraceExporter({
      url: `${url}/v1/traces`,
      headers: { authorization: `Bearer ${token}`, 'x-changeover-suite': suite },
      timeoutMillis: 30_000,
    });
    const tracing = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
    const model = createOpenAI({ baseURL: providerUrl, apiKey: 'none' }).chat(release.model);
    const metadata = { sessionId: id, 'changeover.release': release.id };
    const experimental_telemetry = { isEnabled: true, tracer: tracing.getTracer('app'), metadata };
    for (const job of ['Answer.', 'Write a title.'])
      await generateText({ model, system: job, prompt: `Is ${item} in stock?`, experimental_telemetry });
    await tracing.shutdown();
  },
  model: (request) => (['Answer.', 'Write a title.'].includes(request.instructions) ? right(request) : wrong()),
  weakAt: ({ instructions }) => instructions === 'Answer.',
};

const LATE = 'large-2026-12';

describe('two worse models are stopped, by the shadow and by the canary, and an equal one switches', () => {
  test.for<[string, Pipeline]>([
    ['a classifier with structured output', classifier],
    ['parallel calls under one id, and a call that joins them', fanOut],
    ['a tool loop on Responses with previous_response_id', chained],
    ['a chat that replaces its history with a summary', summarised],
    ['a draft that is criticised and revised', selfCritique],
    ['an app that follows the route client and sends OTLP traces', traced],
  ])('%s', async ([, { run, model, weakAt, mistake = wrong() }]) => {
    const badAt =
      (item?: string): Model =>
      (request) => {
        const sent = JSON.stringify(request.messages);
        if (sent.includes('Golden')) return right(request);
        return item && sent.includes(item) && weakAt(request) ? mistake : model(request);
      };
    const app = await connect({
      models: { [OLD]: badAt(), [EQUAL]: badAt(), [WORSE]: badAt('kettle'), [LATE]: badAt('lamp') },
      // Customers ask about lamps only during a canary.
      visit: (customer, connection) => run(`${customer.arm ? 'lamp' : 'kettle'} ${customer.n}`, customer, connection),
    });
    await app.serve(8);
    const worse = await app.rollOut(WORSE, { through: 'shadow' });
    const late = await app.rollOut(LATE, { through: 'canary', each: 6 });
    const equal = await app.rollOut(EQUAL);
    expect([worse.outcome, late.outcome, equal.outcome]).toEqual([
      expect.stringMatching(/^shadow fail, rejected/),
      expect.stringMatching(/^canary fail, rolled_back/),
      'switched',
    ]);
    expect(app.provider.refused).toEqual([]);
  });
});
