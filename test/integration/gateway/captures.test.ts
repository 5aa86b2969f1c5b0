import { setImmediate as tick } from 'node:timers/promises';
import OpenAI from 'openai';
import type { ChatCompletionStream } from 'openai/lib/ChatCompletionStream';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { redactionKey } from '../../../store/routes/serving.ts';
import { Redactor } from '../../../traffic/redaction/redactor.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { RECORDED_DATA, recordedRows } from '../../support/recorded.ts';

const CAPTURES = recordedRows('wire/captures.jsonl');
type Capture = (typeof CAPTURES)[number];

/** The client will not hand over a stream that has no finish reason, as Snowflake's has not, so its running copy is taken. */
async function accumulated(stream: ChatCompletionStream) {
  const sofar: Record<string, unknown> = {};
  stream.on('chunk', ({ usage }, { model, choices }) => Object.assign(sofar, { model, choices }, usage && { usage }));
  return stream.finalChatCompletion().catch((error) => {
    if (!error.message.includes('missing finish_reason')) throw error;
    return sofar as unknown as OpenAI.ChatCompletion;
  });
}

/** What OpenAI's own client makes of a capture. It is handed the reply, and calls nothing. */
async function officialReading({ api, stream, status, headers, body }: Capture) {
  const fetch = async () => new Response(body, { status, headers });
  const client = new OpenAI({
    apiKey: 'none',
    baseURL: 'http://unused.invalid',
    fetch,
    maxRetries: 0,
    logLevel: 'off',
  });
  if (api === 'responses') {
    const request = { model: 'any', input: 'Hello' };
    const {
      output,
      usage,
      model,
      status: ending,
    } = await (stream ? client.responses.stream(request).finalResponse() : client.responses.create(request));
    const parts = output.flatMap((item) => (item.type === 'message' ? item.content : []));
    return {
      model,
      text: parts.map((part) => (part.type === 'output_text' ? part.text : '')).join(''),
      refusal: '',
      calls: output.flatMap((item) =>
        item.type === 'function_call' ? [[item.call_id, item.name, item.arguments]] : [],
      ),
      tokens: [usage?.input_tokens ?? null, usage?.output_tokens ?? null],
      fault: ending === 'incomplete' ? 'cut_off' : null,
    };
  }
  const request = { model: 'any', messages: userMessages('Hello') };
  const { choices, usage, model } = await (stream
    ? accumulated(client.chat.completions.stream(request))
    : client.chat.completions.create(request));
  const [{ message, finish_reason }] = choices;
  return {
    model,
    // One model was cut off inside its think tag, so it gave no answer.
    text: message.content?.replace(/^<think>[^]*/, '') ?? '',
    refusal: message.refusal ?? '',
    calls: (message.tool_calls ?? []).flatMap((call) =>
      'function' in call ? [[call.id, call.function.name, call.function.arguments]] : [],
    ),
    // Gemini counts its reasoning only in the total.
    tokens: [usage?.prompt_tokens ?? null, usage ? usage.total_tokens - usage.prompt_tokens : null],
    fault: finish_reason === 'length' ? 'cut_off' : null,
  };
}

describe.skipIf(!RECORDED_DATA)('replies recorded from real providers', () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await startControlPlane();
  });
  afterAll(() => plane.stop());

  test.for([
    ['whole', [Infinity]],
    ['in odd pieces', [1, 2, 7, 61, 3, 509]],
  ] as const)('reach the app untouched and are stored as they were meant, when written %s', async ([, sizes]) => {
    expect(CAPTURES).toHaveLength(53);
    const shop = await startSuiteGateway(plane);
    for (const { id, api, stream, request, status, headers, body } of CAPTURES) {
      const bytes = Buffer.from(body);
      shop.provider.script = async (_call, response) => {
        response.writeHead(status, headers);
        for (let at = 0, piece = 0; at < bytes.length; await tick())
          response.write(bytes.subarray(at, (at += sizes[piece++ % sizes.length])));
        return void response.end();
      };
      const response = await fetch(`${shop.url()}/v1/${api === 'chat' ? 'chat/completions' : api}`, {
        method: 'POST',
        headers: { authorization: `Bearer ${shop.token}`, 'x-conversation-id': id },
        body: JSON.stringify({ ...(request?.body ?? { messages: userMessages('Hello'), stream }), model: shop.suite }),
      });
      const same = bytes.equals(Buffer.from(await response.arrayBuffer()));
      expect.soft([response.status, same], id).toEqual([status, true]);
      expect.soft(Object.fromEntries(response.headers), id).toMatchObject(Object.fromEntries(new Headers(headers)));
    }

    const rows = await shop.stored();
    const redactor = new Redactor(await redactionKey(plane.db));
    expect(rows).toHaveLength(CAPTURES.length);
    const failed: string[] = [];
    for (const { id, messages, model, fault = null, usage } of rows) {
      const capture = CAPTURES.find((one) => one.id === id);
      const last = messages.at(-1);
      const expected = await officialReading(capture).catch((error) => {
        if (!(error instanceof OpenAI.APIError)) throw new Error(id, { cause: error });
      });
      if (!expected) failed.push(id);
      const stored = {
        model,
        text: last?.content ?? '',
        refusal: last?.refusal ?? '',
        calls: (last?.tool_calls ?? []).map((call) => [call.id, call.function?.name, call.function?.arguments]),
        tokens: [usage?.input ?? null, usage?.output ?? null],
        fault,
      };
      const failure = { role: 'user', fault: capture.status === 400 ? 'rejected' : 'error' };
      expect.soft({ ...stored, role: last?.role }, id).toMatchObject(expected ? redactor.value(expected) : failure);
    }
    // Twelve have an error status, and two an error inside a stream.
    expect(failed).toHaveLength(14);
  });
});
