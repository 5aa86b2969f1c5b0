import OpenAI from 'openai';
import { zodResponseFormat } from 'openai/helpers/zod';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { textOf, toolUsesIn } from '../../../providers/message.ts';
import { ParamRules, type Release } from '../../../providers/release.ts';
import type { Reply } from '../../../providers/reply.ts';
import { applyRelease } from '../../../providers/wires/apply.ts';
import { BridgeStream, bridgeReply, bridgeRequest } from '../../../providers/wires/bridge.ts';
import { appReply } from '../../../providers/wires/bridge-exchange.ts';
import { parseReply } from '../../../providers/wires/index.ts';
import { RECORDED_DATA, recordedRows } from '../../support/recorded.ts';

const QUESTION = [{ role: 'user' as const, content: 'Where is my order?' }];
const SCHEMA = { type: 'object', properties: { id: { type: 'string' } } };

function bridged(request: object, rules: object = {}) {
  const release = { model: 'new', params: ParamRules.parse(rules), tools: [] };
  const { body, uncarried } = bridgeRequest(applyRelease(release, { messages: QUESTION, ...request }), release.params);
  return { body: JSON.parse(JSON.stringify(body)), uncarried };
}

describe('a request', () => {
  const tool = (fields: object) => ({ tools: [{ type: 'function', function: { name: 'find', ...fields } }] });
  const named = { type: 'function', function: { name: 'find' } };
  const grammar = { syntax: 'regex', definition: '\\d+' };

  // biome-ignore format: a table
  test.each<[string, object, object]>([
    ['a loose tool', tool({ parameters: SCHEMA }), { tools: [{ type: 'function', name: 'find', parameters: SCHEMA, strict: false }] }],
    ['a strict tool', tool({ parameters: SCHEMA, strict: true }), { tools: [{ type: 'function', name: 'find', parameters: SCHEMA, strict: true }] }],
    ['a bare tool', tool({ strict: null }), { tools: [{ type: 'function', name: 'find', parameters: { type: 'object', properties: {} }, strict: false }] }],
    ['a grammar', { tools: [{ type: 'custom', custom: { name: 'sum', format: { type: 'grammar', grammar } } }] }, { tools: [{ type: 'custom', name: 'sum', format: { type: 'grammar', ...grammar } }] }],
    ['any tool', { tool_choice: 'required', parallel_tool_calls: false }, { tool_choice: 'required', parallel_tool_calls: false }],
    ['one tool', { tool_choice: named }, { tool_choice: { type: 'function', name: 'find' } }],
    ['some tools', { tool_choice: { type: 'allowed_tools', allowed_tools: { mode: 'auto', tools: [named] } } }, { tool_choice: { type: 'allowed_tools', mode: 'auto', tools: [{ type: 'function', name: 'find' }] } }],
    ['a schema', { response_format: { type: 'json_schema', json_schema: { name: 'order', strict: true, schema: SCHEMA } } }, { text: { format: { type: 'json_schema', name: 'order', strict: true, schema: SCHEMA } } }],
    ['JSON mode', { response_format: { type: 'json_object' }, verbosity: 'low' }, { text: { format: { type: 'json_object' }, verbosity: 'low' } }],
    ['limits', { max_tokens: 16, reasoning_effort: 'low', temperature: 0 }, { max_output_tokens: 16, reasoning: { effort: 'low' }, temperature: 0 }],
    ['a stream', { stream: true, stream_options: { include_usage: true } }, { stream: true }],
    ['values that do nothing', { n: 1, stop: [], seed: null, logprobs: false, presence_penalty: 0, modalities: ['text'], store: false, tools: null }, {}],
  ])('carries %s', (_name, chat, expected) => {
    expect(bridged(chat)).toEqual({ body: { model: 'new', store: false, input: expect.any(Array), ...expected }, uncarried: [] });
  });

  test('carries images, files and a tool loop, without what clients and other providers add to a reply', () => {
    const call = { name: 'find', arguments: '{"id":"7"}' };
    const { body, uncarried } = bridged({
      messages: [
        { role: 'system', content: 'Be brief.' },
        {
          role: 'user',
          content: [
            { type: 'text', text: 'This one.', cache_control: { type: 'ephemeral' } },
            { type: 'image_url', image_url: { url: 'data:image/png;base64,AA' } },
            { type: 'file', file: { file_id: 'file-1' } },
          ],
        },
        {
          role: 'assistant',
          content: '',
          parsed: null,
          reasoning_content: 'Hm.',
          output_items: [{ type: 'reasoning' }],
          tool_calls: [{ id: 'call_1', type: 'function', function: { ...call, parsed_arguments: { id: '7' } } }],
        },
        { role: 'tool', tool_call_id: 'call_1', name: 'find', content: 'Lost.' },
        { role: 'assistant', content: null, refusal: 'I cannot say.' },
      ],
    });
    expect(uncarried).toEqual([]);
    expect(body.input).toMatchObject([{ role: 'system' }, { role: 'user' }, {}, {}, { role: 'assistant' }]);
    expect(body.input[1].content).toEqual([
      { type: 'input_text', text: 'This one.' },
      { type: 'input_image', image_url: 'data:image/png;base64,AA', detail: 'auto' },
      { type: 'input_file', file_id: 'file-1' },
    ]);
    expect(body.input.slice(2, 4)).toEqual([
      { type: 'function_call', call_id: 'call_1', ...call },
      { type: 'function_call_output', call_id: 'call_1', output: 'Lost.' },
    ]);
    expect(JSON.stringify(body.input[4])).toContain('I cannot say.');
  });

  // biome-ignore format: a table
  test.each<[object, string[]]>([
    [{ stop: ['\n'], seed: 0, n: 2 }, ['stop', 'seed', 'n']],
    [{ frequency_penalty: 0.5, presence_penalty: 1, logit_bias: { 7: 1 } }, ['frequency_penalty', 'presence_penalty', 'logit_bias']],
    [{ logprobs: true, top_logprobs: 2 }, ['logprobs', 'top_logprobs']],
    [{ audio: { voice: 'ash' }, modalities: ['text', 'audio'] }, ['audio', 'modalities']],
    [{ store: true, top_k: 5, web_search_options: {} }, ['store', 'top_k', 'web_search_options']],
    [{ previous_response_id: 'resp_1', conversation: 'conv_1', background: true }, ['previous_response_id', 'conversation', 'background']],
    [{ max_tokens: 5 }, ['max_tokens']],
    [{ messages: [{ role: 'user', name: 'ana', content: [{ type: 'input_audio' }] }] }, ['messages.name', 'messages.input_audio']],
    [{ functions: [{ name: 'find' }], messages: [{ role: 'function', name: 'find', content: '' }] }, ['functions', 'messages.function_call']],
  ])('names %j, unless a rule drops it', (request, names) => {
    expect(bridged(request).uncarried).toEqual(names);
    expect(bridged(request, { drop: names }).uncarried).toEqual([]);
  });

  test.each<[object, object, string[]]>([
    [{}, { set: { seed: 1 } }, ['seed']],
    [{ n: 3, max_tokens: 1 }, { set: { n: 1, max_tokens: 64 } }, []],
    [{ 'ana@example.com': 1 }, {}, ['unknown']],
    [{ messages: [null] }, {}, ['messages']],
    [{ tools: 'all' }, {}, ['tools']],
  ])('%j under the rules %j lacks %j', (request, rules, names) => {
    expect(bridged(request, rules).uncarried).toEqual(names);
  });
});

const said = (text: string, phase?: string) => ({ type: 'message', phase, content: [{ type: 'output_text', text }] });
const called = (id: string) => ({
  type: 'function_call',
  id: `fc_${id}`,
  call_id: id,
  name: 'find',
  arguments: `{"id":"${id}"}`,
});
const chatCall = (id: string) => ({ id, type: 'function', function: { name: 'find', arguments: `{"id":"${id}"}` } });
const REASONING = {
  type: 'reasoning',
  content: [{ type: 'reasoning_text', text: 'Hm.' }],
  encrypted_content: 'sealed',
};
const USAGE = {
  input_tokens: 100,
  output_tokens: 20,
  total_tokens: 120,
  input_tokens_details: { cached_tokens: 60, cache_write_tokens: 10 },
  output_tokens_details: { reasoning_tokens: 15 },
};

type Item = {
  type: string;
  status?: string;
  arguments?: string;
  content?: { type: string; text?: string; refusal?: string }[];
};

function responseOf(output: Item[], reason?: string) {
  const ending = reason ? { status: 'incomplete', incomplete_details: { reason } } : { status: 'completed' };
  return { id: 'resp_1', created_at: 7, model: 'new-1', error: null, output, usage: USAGE, ...ending };
}

function eventsOf(response: ReturnType<typeof responseOf>) {
  const deltas = (kind: string, text = '') =>
    (text.match(/.{1,3}/gu) ?? []).map((delta) => ({ type: `response.${kind}.delta`, delta }));
  const items = response.output.flatMap((item, output_index) =>
    [
      { type: 'response.output_item.added', item: { ...item, content: [], arguments: '' } },
      ...deltas('function_call_arguments', item.arguments),
      ...(item.content ?? []).flatMap(({ type, text, refusal }) => deltas(type, text ?? refusal)),
      { type: 'response.output_item.done', item },
    ].map((event) => ({ ...event, output_index })),
  );
  const created = { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } };
  return [created, ...items, { type: `response.${response.status}`, response }];
}

/** Feeds the events a few bytes at a time, so that characters and lines are split. */
function translate(events: object[], request: object = {}) {
  const stream = new BridgeStream({ ...request });
  const bytes = Buffer.from(events.map((event) => `data: ${JSON.stringify(event)}`).join('\n\n'));
  const pieces = Array.from({ length: bytes.length / 7 + 1 }, (_, n) => stream.push(bytes.subarray(7 * n, 7 * n + 7)));
  return Buffer.concat([...pieces, stream.end()]).toString();
}

function chatOver(reply: (request: object) => Response) {
  const fetch = async (_url: unknown, init?: RequestInit) => reply(JSON.parse(init?.body as string));
  return new OpenAI({ apiKey: 'none', baseURL: 'http://127.0.0.1:1', maxRetries: 0, fetch }).chat.completions;
}

function whole(body: object, status = 200) {
  const reply = bridgeReply({ status, text: JSON.stringify(body) });
  return chatOver(() => new Response(reply.text, { ...reply, headers: { 'content-type': 'application/json' } }));
}

const streamed = (events: object[]) => chatOver((request) => new Response(translate(events, request)));
const ASKED = { model: 'shop', messages: QUESTION };

describe("a reply, as OpenAI's client reads it", () => {
  // biome-ignore format: a table
  test.each<[string, Item[], string | undefined, object, string]>([
    ['text', [REASONING, said('Café 🙂 is open.')], undefined, { content: 'Café 🙂 is open.', refusal: null }, 'stop'],
    ['commentary', [said('Let me see.', 'commentary'), said('Yes.', 'final_answer')], undefined, { content: 'Yes.' }, 'stop'],
    ['tool calls', [REASONING, called('a'), called('b')], undefined, { content: null, tool_calls: [chatCall('a'), chatCall('b')] }, 'tool_calls'],
    ['text and a call', [said('One moment.'), called('a')], undefined, { content: 'One moment.', tool_calls: [chatCall('a')] }, 'tool_calls'],
    ['a refusal', [{ type: 'message', content: [{ type: 'refusal', refusal: 'I cannot.' }] }], undefined, { content: null, refusal: 'I cannot.' }, 'stop'],
    ['a token limit', [called('a')], 'max_output_tokens', {}, 'length'],
    ['a content filter', [said('Well')], 'content_filter', { content: 'Well' }, 'content_filter'],
    ['a message that is incomplete', [{ ...said('Well'), status: 'incomplete' }], undefined, { content: 'Well' }, 'length'],
    ['an unknown ending', [said('Well')], 'reasoning_deadline_exceeded', { content: 'Well' }, 'length'],
  ])('%s is the same whole and streamed', async (_name, output, reason, message, finish_reason) => {
    const response = responseOf(output, reason);
    const events = eventsOf(response);
    const withoutIndexes = events.map((event) => ({ ...event, output_index: undefined }));
    const request = { ...ASKED, stream_options: { include_usage: true } };
    const completions = await Promise.all([
      whole(response).create(ASKED),
      ...[events, withoutIndexes, events.slice(-1)].map((form) => streamed(form).stream(request).finalChatCompletion()),
    ]);
    for (const completion of completions) {
      expect(completion).toMatchObject({
        id: 'resp_1',
        object: 'chat.completion',
        model: 'new-1',
        choices: [{ message: { role: 'assistant', ...message }, finish_reason }],
        usage: {
          prompt_tokens: 100,
          completion_tokens: 20,
          prompt_tokens_details: USAGE.input_tokens_details,
          completion_tokens_details: USAGE.output_tokens_details,
        },
      });
      expect(JSON.stringify(completion)).not.toMatch(/Hm\.|sealed/);
    }
  });

  test('structured output is parsed from a stream', async () => {
    const events = eventsOf(responseOf([said('Looking.', 'commentary'), said('{"id":"7"}')]));
    const response_format = zodResponseFormat(z.object({ id: z.string() }), 'order');
    const { choices } = await streamed(events)
      .stream({ ...ASKED, response_format })
      .finalChatCompletion();
    expect(choices[0].message.parsed).toEqual({ id: '7' });
  });

  test('a stream is silent until the answer, has usage only on request, and is done only if it ended', () => {
    const events = eventsOf(responseOf([REASONING, said('Yes, it is.')]));
    const first = events.findIndex(({ type }) => type === 'response.output_text.delta');
    expect(translate(events.slice(0, first))).toBe('');
    expect(translate(events.slice(0, first + 1))).toContain('"content":"Yes"');
    expect(translate(events.slice(0, -1))).not.toMatch(/DONE|"stop"/);
    expect(translate(events)).toMatch(/"stop"\}\]\}\n\ndata: \[DONE\]\n\n$/);
    expect(translate(events)).not.toContain('usage');
  });

  const failed = (code: string) => ({ ...responseOf([]), status: 'failed', error: { code, message: 'No.' } });

  // biome-ignore format: a table
  test.each<[object, number, object]>([
    [failed('server_error'), 200, { status: 502, code: 'server_error' }],
    [failed('rate_limit_exceeded'), 200, { status: 429 }],
    [failed('invalid_image'), 200, { status: 400 }],
    [{ ...responseOf([said('Well')]), status: 'cancelled' }, 200, { status: 502, code: 'no_answer' }],
    [{ error: { message: 'No.', type: 'invalid_request_error', param: 'reasoning.effort', code: null } }, 400, { status: 400, param: 'reasoning_effort' }],
    [{ error: { message: 'No.', type: 'insufficient_quota' } }, 429, { status: 429, type: 'insufficient_quota' }],
    [{ detail: 'No.' }, 503, { status: 503 }],
  ])('%j with the status %i is an error', async (body, status, error) => {
    await expect(whole(body, status).create(ASKED)).rejects.toMatchObject(error);
  });

  test.each([
    { type: 'response.failed', response: failed('server_error') },
    { type: 'error', code: 'server_error', message: 'No.', param: null },
    { type: 'error', error: { code: 'server_error', message: 'No.' } },
  ])('the event $type after some text is an error', async (event) => {
    const events = eventsOf(responseOf([said('Yes.')])).toSpliced(-1, 0, event as never);
    await expect(streamed(events).stream(ASKED).finalChatCompletion()).rejects.toMatchObject({ code: 'server_error' });
    expect(translate(events)).not.toContain('DONE');
  });
});

test.skipIf(!RECORDED_DATA)("real providers' replies read the same through the bridge as on Responses", () => {
  const captures = recordedRows('wire/captures.jsonl').filter(({ api }) => api === 'responses');
  const essence = (reply: Reply | undefined) =>
    reply && [textOf(reply.message), toolUsesIn([reply.message]), reply.usage, reply.model, reply.fault, reply.blocked];
  expect(captures.length).toBeGreaterThan(5);
  for (const { status, stream, body } of captures) {
    const raw = { status, streamed: stream && status === 200, text: body };
    const throughBridge = appReply({ api: 'responses' } as Release, 'chat', raw);
    expect(essence(parseReply('chat', throughBridge))).toEqual(essence(parseReply('responses', raw)));
  }
});
