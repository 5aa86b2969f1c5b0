import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, test, vi } from 'vitest';
import { applyRelease } from '../../../client/index.ts';
import type { Message } from '../../../providers/message.ts';
import { makeRelease, type Provider } from '../../../providers/release.ts';
import type { ModelApi } from '../../../providers/wires/apis.ts';
import { endpointOf, forwardedHeaders, WIRES } from '../../../providers/wires/index.ts';
import { requestVariants } from '../../../providers/wires/portable-history.ts';
import type { ModelRequest } from '../../../providers/wires/wire.ts';
import { messagesEvents, namedEvent } from '../../support/messages-events.ts';
import { toolCall } from '../../support/provider.ts';

const wire = WIRES.messages;
const json = (value: unknown) => JSON.parse(JSON.stringify(value));
const text = (words: string, rest: object = {}) => ({ type: 'text', text: words, ...rest });
const user: Message = { role: 'user', content: 'Hi' };
const CACHED = { cache_control: { type: 'ephemeral' } };
const THINKING = { type: 'thinking', thinking: 'Hm.', signature: 'sealed' };
const USE = { type: 'tool_use', id: 'a', name: 'get', input: { id: 1 } };
const RESULT = { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'None', is_error: true }] };
const BUDGET = { thinking: { type: 'enabled', budget_tokens: 10_000 } };
const NO_RULES = { drop: [], rename: {}, set: {} };

describe('a request', () => {
  test('is written back as it came', () => {
    const images = [
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
      { type: 'image', source: { type: 'url', url: 'https://example.com/a.png' } },
    ];
    const body = {
      model: 'm',
      max_tokens: 500,
      system: [text('Be brief.', CACHED), text('It is Monday.')],
      tools: [{ name: 'get', input_schema: { type: 'object' }, ...CACHED }],
      tool_choice: { type: 'auto', disable_parallel_tool_use: true },
      stop_sequences: ['END'],
      thinking: { type: 'adaptive' },
      output_config: { effort: 'low', format: { type: 'json_schema', schema: { type: 'object' } } },
      messages: [
        { role: 'user', content: [text('What is this?'), ...images] },
        { role: 'system', content: 'Answer in French.' },
        { role: 'assistant', content: [THINKING, { type: 'redacted_thinking', data: 'x' }, text('Voyons.'), USE] },
        RESULT,
      ],
    };
    const { request, hostedTools } = wire.readRequest(body) ?? {};
    expect(request?.messages.map(({ role }) => role)).toEqual(['system', 'user', 'system', 'assistant', 'tool']);
    expect(request).toMatchObject({ stop: ['END'], reasoning_effort: 'low', parallel_tool_calls: false });
    expect(hostedTools).toBe(false);
    expect(json(wire.writeRequest(request as ModelRequest))).toEqual(body);
  });

  test.for<[string, Partial<ModelRequest>, object]>([
    ['a limit, since one is required', {}, { max_tokens: 8192 }],
    ['a limit above the budget for thinking', BUDGET, { ...BUDGET, max_tokens: 18_192 }],
    ['either name of the limit', { max_completion_tokens: 9 }, { max_tokens: 9 }],
    ['one stop sequence as a list', { stop: 'END' }, { stop_sequences: ['END'] }],
    ['no JSON mode, which it lacks', { response_format: { type: 'json_object' } }, {}],
    [
      'no limit on calls that it forbids',
      { tool_choice: 'none', parallel_tool_calls: false },
      { tool_choice: { type: 'none' } },
    ],
    ['an unknown parameter, for the provider to name', { seed: 1 }, { seed: 1 }],
    [
      'instructions in `system` where the history may not hold them',
      { messages: [{ role: 'developer', content: 'A' }, user, { role: 'system', content: 'B' }, user] },
      { system: [text('A'), text('B')], messages: [user, user] },
    ],
    [
      'no empty message, and an object for broken arguments',
      {
        messages: [
          { role: 'assistant', content: ' ' },
          {
            role: 'assistant',
            content: '',
            tool_calls: [{ id: 'a', type: 'function', function: { name: 'get', arguments: '{' } }],
          },
        ],
      },
      { messages: [{ role: 'assistant', content: [{ ...USE, input: {} }] }] },
    ],
  ])('is written with %s', ([, request, expected]) => {
    const body = wire.writeRequest({ messages: [user], ...request });
    expect(json(body)).toEqual({ messages: [user], max_tokens: 8192, ...expected });
  });

  test.for([
    { tools: [{ type: 'web_search_20260318', name: 'web_search' }] },
    { mcp_servers: [{ url: 'https://example.com' }] },
    { container: 'container_1' },
  ])('with %j is neither replayed nor sent twice', (fields) => {
    const body = { messages: [user], ...fields };
    expect([wire.readRequest(body)?.hostedTools, wire.isRepeatable(body)]).toEqual([true, false]);
  });

  test('that leaves its history with the provider is refused, with what to do', () => {
    expect(wire.refusal({ model: 'm', messages: [], thread: { type: 'create' } })?.message).toContain('whole history');
  });

  test('is retried without its thinking, and only then without its budget', () => {
    const body = { ...BUDGET, messages: [user, { role: 'assistant', content: [THINKING, USE] }, RESULT] };
    const messages = [user, { role: 'assistant', content: [USE] }, RESULT];
    expect(wire.portableRequests(body, 'Invalid `signature` in `thinking` block')).toEqual([
      { ...BUDGET, messages },
      { messages },
    ]);
    expect(wire.portableRequests(body, '`max_tokens` must be greater than `thinking.budget_tokens`')).toEqual([]);
  });

  test('in a replay gives up its thinking last, and never for later requests', () => {
    const own: Message = { role: 'assistant', tool_calls: [toolCall('get', {}, 'a')], content_blocks: [THINKING, USE] };
    const request = { ...BUDGET, messages: [user, own, { role: 'tool' as const, tool_call_id: 'a', content: 'None' }] };
    const tried = [...requestVariants(request, (message) => message === own)];
    expect(tried.map(([form, { thinking, messages }]) => [form, !!thinking, !!messages[1].content_blocks])).toEqual([
      [0, true, true],
      [undefined, true, false],
      [undefined, false, false],
    ]);
  });
});

describe('a reply', () => {
  const read = (stop_reason: unknown, content: object[] = [text('Yes')]) => wire.readReply({ content, stop_reason });

  test.for([
    ['end_turn', undefined],
    ['stop_sequence', undefined],
    ['max_tokens', 'cut_off'],
    ['model_context_window_exceeded', 'cut_off'],
    ['pause_turn', 'unknown_ending'],
    ['schema_enforcement_failed', 'unknown_ending'],
    ['stop', 'unknown_ending'],
    [null, 'unknown_ending'],
  ])('that ends with %s has the fault %s', ([reason, fault]) => {
    expect(read(reason)).toMatchObject({ message: { content: 'Yes' } });
    expect(read(reason)?.fault).toBe(fault);
  });

  test('is one text, however citations and searches split it', () => {
    const search = [{ type: 'server_tool_use' }, { type: 'web_search_tool_result' }];
    const reply = read('end_turn', [
      text('Looking.'),
      ...search,
      text('It is nut'),
      text(' free.', { citations: [{}] }),
    ]);
    expect(reply?.message.content).toBe('Looking.\n\nIt is nut free.');
    expect(reply?.message.tool_calls).toBeUndefined();
    expect(read('end_turn', search)?.fault).toBeUndefined();
  });

  test('with broken arguments in its stream is a fault', () => {
    const stream = messagesEvents({ content: [{ ...USE, input: '{"id": ' }], stop_reason: 'tool_use' });
    expect(wire.streamReader().push(stream).reply()?.fault).toBe('invalid_tool_arguments');
  });

  test('is rebuilt from a stream as the SDK rebuilds it', async () => {
    const content = [THINKING, text('It is nut free.'), USE, { ...USE, id: 'b', input: {} }];
    const citation = { type: 'char_location', cited_text: 'No nuts' };
    const stop = namedEvent('content_block_stop', { index: 1 });
    const cite = namedEvent('content_block_delta', { index: 1, delta: { type: 'citations_delta', citation } });
    const whole = { content, stop_reason: 'tool_use', usage: { input_tokens: 5, output_tokens: 7 } };
    const stream = messagesEvents(whole).replace(stop, cite + stop);
    const client = new Anthropic({ apiKey: 'none', fetch: async () => new Response(stream) });
    const expected = await client.messages.stream({ model: 'm', max_tokens: 9, messages: [] }).finalMessage();
    const reply = wire.streamReader().push(stream).reply();
    expect(reply?.message.content_blocks).toEqual(json(expected.content));
    expect(reply?.usage).toEqual({ input: 5, output: 7 });
    expect(wire.looksComplete(stream)).toBe(true);
  });
});

describe('a release in the route client', () => {
  const knownPrompts = [{ name: '', template: 'Old, on {{day}}.' }];
  const release = { id: '', baseUrl: '', model: 'new', tools: [], params: NO_RULES, knownPrompts };

  test.for<[string, object, object, object]>([
    [
      'rewrites a block of `system`, and keeps its breakpoint',
      { prompt: 'New, on {{day}}.', templated: true },
      { system: [text('Old, on Monday.', CACHED), text('More')] },
      { system: [text('New, on Monday.', CACHED), text('More')] },
    ],
    ['adds its prompt', { prompt: 'New.' }, {}, { system: 'New.' }],
    ['leaves the app’s own prompt', { prompt: 'New.' }, { system: [text('Mine')] }, { system: [text('Mine')] }],
    [
      'gives a tool a schema',
      { tools: [{ name: 'get' }] },
      {},
      { tools: [{ name: 'get', input_schema: { type: 'object' } }] },
    ],
    [
      'sets parameters by their Chat names',
      {
        params: {
          ...NO_RULES,
          set: { stop: 'END', max_completion_tokens: 5, reasoning_effort: 'low', tool_choice: 'required' },
        },
      },
      {},
      { stop_sequences: ['END'], max_tokens: 5, output_config: { effort: 'low' }, tool_choice: { type: 'any' } },
    ],
    [
      'never removes the required limit',
      { params: { drop: ['stop', 'max_completion_tokens'], rename: { max_tokens: 'max_completion_tokens' }, set: {} } },
      { stop_sequences: ['END'] },
      {},
    ],
  ])('%s', ([, fields, request, expected]) => {
    const base = { max_tokens: 9, messages: [user] };
    const body = applyRelease({ ...release, ...fields }, { ...base, ...request }, 'messages');
    expect(json(body)).toEqual({ ...base, model: 'new', ...expected });
  });
});

describe('a provider', () => {
  test.for(['https://llm.example', 'https://llm.example/v1'])('at %s is called with its key and headers', (baseUrl) => {
    vi.stubEnv('LLM_KEY', 'secret');
    const provider = { baseUrl, apiKeyEnv: 'LLM_KEY', headers: { 'X-Team': 'shop' } };
    expect(endpointOf(makeRelease({ provider, model: 'm', tools: [], params: NO_RULES }), 'messages')).toEqual({
      url: 'https://llm.example/v1/messages',
      headers: {
        'anthropic-version': '2023-06-01',
        'x-team': 'shop',
        'x-api-key': 'secret',
        authorization: 'Bearer secret',
      },
    });
  });

  const version = { 'anthropic-version': '2026-10-21' };
  const app = {
    ...version,
    'anthropic-beta': 'b',
    'anthropic-workspace-id': 'w',
    'openai-project': 'p',
    'x-api-key': 't',
  };

  test.for<[ModelApi, boolean, Provider['headers'], object]>([
    ['messages', true, undefined, { ...version, 'anthropic-beta': 'b', 'anthropic-workspace-id': 'w' }],
    ['messages', false, { 'Anthropic-Beta': 'a' }, { ...version, 'anthropic-beta': 'a,b' }],
    ['chat', true, undefined, { 'openai-project': 'p' }],
    ['chat', true, { 'OpenAI-Organization': 'o' }, {}],
    ['responses', false, undefined, {}],
  ])(
    'on %s (same account: %s, configured: %j) gets these of the app’s headers',
    ([api, sameAccount, headers, expected]) => {
      expect(forwardedHeaders({ baseUrl: '', headers }, api, app, { sameAccount })).toEqual(expected);
    },
  );
});
