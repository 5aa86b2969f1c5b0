import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createOpenAI } from '@ai-sdk/openai';
import { OpenAIInstrumentation as OpenInference } from '@arizeai/openinference-instrumentation-openai';
import { metrics } from '@opentelemetry/api';
import { OTLPLogExporter } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { OpenAIInstrumentation } from '@opentelemetry/instrumentation-openai';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { DONE, delta, event, eventStream } from '../../support/events.ts';
import { type Receiver, startReceiver } from '../../support/otlp.ts';
import { completion, fail, type Script, toolCall } from '../../support/provider.ts';

const MODEL = 'old-2026-06';
const CALL = toolCall('get_order', { id: 7 });
const STORY = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'Where is order 7?' },
  { role: 'assistant', content: null, tool_calls: [CALL] },
  { role: 'tool', content: '{"state":"late"}', tool_call_id: CALL.id },
  { role: 'assistant', content: 'It is late.' },
];
const TOOLS = [{ type: 'function' as const, function: { name: 'get_order', parameters: { type: 'object' } } }];
/** Each of the two calls has 1,000 input tokens of which 900 are cached, and 200 output of which 150 are reasoning. */
const STORED = { source: 'otlp', messages: STORY, model: MODEL, arm: 'baseline', usage: { input: 2000, output: 400 } };

const both = (request: object) => [{ request }, { request }];

const shop: Script = ({ body, url }, response) => {
  const answered = JSON.stringify(body).includes('late');
  const details = [{ cached_tokens: 900 }, { reasoning_tokens: 150 }];
  const usage = {
    prompt_tokens: 1000,
    completion_tokens: 200,
    prompt_tokens_details: details[0],
    completion_tokens_details: details[1],
  };
  if (body.stream) {
    const reply = answered
      ? delta({ content: 'It is late.' }, 'stop')
      : delta({ tool_calls: [{ index: 0, ...CALL }] }, 'tool_calls');
    return void eventStream(response).end(delta({ role: 'assistant' }) + reply + event({ choices: [], usage }) + DONE);
  }
  const item = answered
    ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'It is late.' }] }
    : { type: 'function_call', id: 'fc_1', call_id: CALL.id, ...CALL.function };
  const reply = url.endsWith('responses')
    ? {
        object: 'response',
        model: 'dated',
        output: [{ type: 'reasoning', summary: [{ type: 'summary_text', text: 'Hm.' }] }, item],
        usage: {
          input_tokens: 1000,
          output_tokens: 200,
          input_tokens_details: details[0],
          output_tokens_details: details[1],
        },
      }
    : { ...completion('dated', answered ? 'It is late.' : { tool_calls: [CALL] }), usage };
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
};

let receiver: Receiver;
let tracing: NodeTracerProvider;
let logging: LoggerProvider;
let official: OpenAIInstrumentation;
const openInference = new OpenInference();

beforeAll(async () => {
  receiver = await startReceiver('shop');
  const exporter = new ProtobufExporter({ ...receiver.exporting('traces'), compression: 'gzip' as never });
  tracing = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
  tracing.register();
  logging = new LoggerProvider({
    processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter(receiver.exporting('logs')) })],
  });
  // Each instrumentation gets its own copy of the client: this one the ES module, and the other what is required next.
  openInference.manuallyInstrument({ OpenAI } as never);
  openInference.setTracerProvider(tracing);
  official = new OpenAIInstrumentation({ captureMessageContent: true });
  official.setLoggerProvider(logging);
  official.setMeterProvider(metrics.getMeterProvider());
});
beforeEach(async () => {
  receiver.provider.script = shop;
  await receiver.clear();
});
afterAll(async () => {
  await Promise.all([tracing.shutdown(), logging.shutdown()]);
  await receiver.stop();
});

const flush = async () => {
  await tracing.forceFlush();
  await logging.forceFlush();
};

/** The calls' spans are exported before their parent, which alone has the conversation's id. */
async function inSession(work: () => Promise<unknown>) {
  await tracing.getTracer('app').startActiveSpan('turn', { attributes: { 'session.id': 's1' } }, async (parent) => {
    await work();
    await flush();
    parent.end();
  });
  await flush();
  return receiver.stored();
}

const clientOf = (Client: typeof OpenAI) =>
  new Client({ baseURL: receiver.provider.url, apiKey: 'none', maxRetries: 0 });
const officialClient = () => clientOf(createRequire(import.meta.url)('openai').OpenAI);

describe.each([
  ['@opentelemetry/instrumentation-openai', officialClient, {}],
  ['OpenInference', () => clientOf(OpenAI), { tools: TOOLS }],
])('%s', (_name, client, params) => {
  const ask = (count: number) => ({
    model: MODEL,
    messages: STORY.slice(0, count) as never,
    tools: TOOLS,
    temperature: 0.2,
  });

  test('a tool loop becomes one conversation', async () => {
    const stored = await inSession(async () => {
      for (const count of [2, 4]) await client().chat.completions.create(ask(count));
    });
    expect(stored).toMatchObject([{ ...STORED, id: 's1', calls: both({ temperature: 0.2, ...params }) }]);
    expect(stored[0].fault).toBeUndefined();
  });

  test('so does a streamed one', async () => {
    const stored = await inSession(async () => {
      for (const count of [2, 4]) {
        for await (const _chunk of await client().chat.completions.create({ ...ask(count), stream: true }));
        // OpenInference reads its own copy of the stream, a moment later.
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    });
    expect(stored).toMatchObject([{ id: 's1', messages: STORY }]);
  });

  test('and one through the Responses API', async () => {
    const input = [
      STORY[1],
      { type: 'function_call', call_id: CALL.id, ...CALL.function },
      { type: 'function_call_output', call_id: CALL.id, output: STORY[3].content },
    ];
    const stored = await inSession(async () => {
      for (const count of [1, 3])
        await client().responses.create({
          model: MODEL,
          instructions: 'Be brief.',
          input: input.slice(0, count) as never,
        });
    });
    expect(stored).toMatchObject([STORED]);
  });

  test.each<[string, Script]>([
    ['error', (_call, response) => fail(response, 500)],
    ['cut_off', () => ({ content: '', finish_reason: 'length' })],
    ['empty', () => ''],
    ['invalid_tool_arguments', () => ({ tool_calls: [{ ...CALL, function: { name: 'get_order', arguments: '{' } }] })],
  ])('the fault %s is stored', async (fault, script) => {
    receiver.provider.script = script;
    expect(
      await inSession(() =>
        client()
          .chat.completions.create(ask(2))
          .catch(() => {}),
      ),
    ).toMatchObject([{ fault }]);
  });
});

test('with content switched off, nothing is stored', async () => {
  official.setConfig({ captureMessageContent: false });
  const stored = await inSession(async () => {
    await officialClient().chat.completions.create({ model: MODEL, messages: STORY.slice(0, 4) as never });
    await officialClient().responses.create({ model: MODEL, instructions: 'Be brief.', input: 'Hello' });
  });
  official.setConfig({ captureMessageContent: true });
  expect(stored).toEqual([]);
});

describe('the Vercel AI SDK', () => {
  const request = (telemetry: object) => ({
    model: createOpenAI({ baseURL: receiver.provider.url, apiKey: 'none' }).chat(MODEL),
    system: 'Be brief.',
    prompt: 'Where is order 7?',
    stopWhen: stepCountIs(3),
    tools: { get_order: tool({ inputSchema: z.object({ id: z.number() }), execute: async () => ({ state: 'late' }) }) },
    experimental_telemetry: { isEnabled: true, ...telemetry },
  });

  test.each([
    ['generateText', (telemetry: object) => generateText(request(telemetry))],
    ['streamText', (telemetry: object) => streamText(request(telemetry)).consumeStream()],
  ])('%s through the JSON exporter counts each call once', async (_name, run) => {
    const json = new NodeTracerProvider({
      spanProcessors: [new BatchSpanProcessor(new JsonExporter(receiver.exporting('traces')))],
    });
    await run({ tracer: json.getTracer('ai'), metadata: { sessionId: 's2', 'changeover.category': 'Delivery' } });
    await json.shutdown();
    expect(await receiver.stored()).toMatchObject([
      { ...STORED, id: 's2', category: 'delivery', calls: both({ tools: TOOLS, tool_choice: 'auto' }) },
    ]);
  });

  test.each([{ recordInputs: false }, { recordOutputs: false }])('with %j, nothing is stored', async (telemetry) => {
    expect(await inSession(() => generateText(request(telemetry)))).toEqual([]);
  });

  // Version 7 needs Node 22, so these are recordings of ai 7.1 with @ai-sdk/otel 1.0.
  test.each(['current', 'legacy'])("version 7's %s emitter", async (emitter) => {
    const response = await receiver.post('traces', readFileSync(new URL(`otlp/ai-7-${emitter}.json`, import.meta.url)));
    expect(await response.json()).toEqual({});
    const messages = JSON.parse(JSON.stringify(STORY).replaceAll(CALL.id, 'c1'));
    expect(await receiver.stored()).toMatchObject([
      { id: 's1', messages, usage: STORED.usage, calls: both({ tools: TOOLS, max_tokens: 500 }) },
    ]);
  });
});
