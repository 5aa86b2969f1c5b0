import { expect, onTestFinished, test, vi } from 'vitest';
import { fetchModelList, parseModelList } from '../../../providers/retirement/model-list.ts';
import { isSameModel, newerVersion } from '../../../providers/retirement/versions.ts';
import { fail, scriptedProvider } from '../../support/provider.ts';

test.for([
  ['OpenAI', { shutdown_date: '2030-06-30' }, '2030-06-30'],
  ['OpenAI with none', { shutdown_date: null }, undefined],
  ['Anthropic', { lifecycle: 'deprecated', retires_at: '2030-06-30T17:00:00-08:00' }, '2030-07-01'],
  ['Azure', { deprecation: { fine_tune: 1, inference: 1_909_008_000 } }, '2030-06-30'],
  ['Mistral', { deprecation: '2030-06-30T12:00:00Z' }, '2030-06-30'],
  ['a time with no zone', { deprecation: '2030-06-30T23:30:00' }, '2030-06-30'],
  ['words', { shutdown_date: 'soon' }, undefined],
  ['a number that is no date', { shutdown_date: 1e18 }, undefined],
] as const)('the date of %s', ([, fields, retiresOn]) => {
  expect(parseModelList({ data: [null, { id: 'two words' }, { id: 'm-1', ...fields }] })).toMatchObject([
    { name: 'm-1', retiresOn },
  ]);
});

test.for([null, 'text', { error: {} }, { data: 3 }])('%j is an empty list', (body) => {
  expect(parseModelList(body)).toEqual([]);
});

/** A provider whose reply to a list request is made from its query. */
async function listing(pageFor: (query: URLSearchParams) => object | undefined) {
  const provider = await scriptedProvider(({ url }, response) => {
    const page = pageFor(new URL(url, 'http://provider').searchParams);
    return page ? void response.end(JSON.stringify(page)) : fail(response, 500);
  });
  onTestFinished(provider.close);
  return provider;
}

const pageAfter = (id: string | null) => {
  const next = Number(id?.slice(2) ?? 0) + 1;
  return { data: [{ id: `m-${next}` }], has_more: next < 3 };
};

test.for<[string, (query: URLSearchParams) => object | undefined, number, number]>([
  ["Anthropic's pages", (query) => pageAfter(query.get('after_id')), 3, 3],
  ["pages in OpenAI's style", (query) => ({ object: 'list', ...pageAfter(query.get('after')) }), 3, 3],
  ['pages that ignore the cursor', () => pageAfter(null), 1, 2],
  ['pages with no end', (query) => ({ ...pageAfter(query.get('after_id')), has_more: true }), 100, 100],
  ['pages of which one fails', (query) => (query.has('after_id') ? undefined : pageAfter(null)), 0, 2],
])('reading %s', async ([, pageFor, models, requests]) => {
  const { url, calls } = await listing(pageFor);
  expect([(await fetchModelList({ baseUrl: url }, [], 60_000)).length, calls.length]).toEqual([models, requests]);
});

test.for([
  ['a Messages provider', '', 'm-1', 'messages'],
  ["Claude on Anthropic's OpenAI-compatible API", '/v1', 'claude-opus-5', 'chat'],
] as const)("the list of %s is asked for with Anthropic's headers, retired models too", async ([, path, name, api]) => {
  vi.stubEnv('LIST_API_KEY', 'the-key');
  onTestFinished(() => void vi.unstubAllEnvs());
  const retired = { type: 'model', id: name, lifecycle: 'retired', retires_at: '2026-06-30T00:00:00Z' };
  const { url, calls } = await listing((query) => ({
    data: query.getAll('lifecycle[]').includes('retired') ? [retired] : [],
  }));
  const provider = { baseUrl: new URL(url).origin + path, apiKeyEnv: 'LIST_API_KEY', headers: { 'x-team': 'shop' } };
  expect(await fetchModelList(provider, [name], 60_000, api)).toMatchObject([
    { retired: true, retiresOn: '2026-06-30' },
  ]);
  expect(calls).toMatchObject([
    {
      url: expect.stringMatching(/^\/v1\/models\?/),
      headers: { 'x-api-key': 'the-key', 'anthropic-version': expect.any(String), 'x-team': 'shop' },
    },
  ]);
});

const until = (id: string, shutdown_date: string) => ({ id, shutdown_date });

// biome-ignore format: a table
test.for<[string | object, (string | object)[], string | undefined]>([
  ['gpt-4o-2024-08-06', ['gpt-4o', 'gpt-4o-2024-05-13', 'gpt-4o-2024-11-20', 'gpt-4o-mini-2025-01-01'], 'gpt-4o-2024-11-20'],
  ['gpt-4o-2024-11-20', ['gpt-4o', 'gpt-4o-2024-08-06'], undefined],
  ['gpt-5-2025-08-07', ['gpt-5.5-2026-04-23', 'gpt-5.2-2025-12-11', 'gpt-5.6'], 'gpt-5.5-2026-04-23'],
  [{ id: 'gpt-3.5-turbo-1106', created: 1 }, [{ id: 'gpt-3.5-turbo-0125', created: 2 }], 'gpt-3.5-turbo-0125'],
  ['claude-sonnet-4-20250514', ['claude-3-7-sonnet-20250219', 'claude-sonnet-4-6', 'claude-opus-5'], 'claude-sonnet-4-6'],
  ['claude-opus-5', [{ id: 'claude-opus-5-5', lifecycle: 'retired' }], undefined],
  ['gemini-2.0-flash-001', ['models/gemini-2.5-flash', 'models/gemini-2.5-pro'], 'gemini-2.5-flash'],
  ['mistral-large-2411', ['mistral-large-latest', 'mistral-large-2512'], 'mistral-large-2512'],
  [{ id: 'pixtral-large-2411', deprecation_replacement_model: 'mistral-large-2512' }, [], 'mistral-large-2512'],
  [until('gpt-4o-2024-08-06', '2030-01-14'), [until('gpt-4o-2024-11-20', '2030-01-14')], undefined],
  [until('m-2026-01', '2030-01-14'), [until('m-2026-02', '2030-01-15'), until('m-2026-03', '2030-01-13')], 'm-2026-02'],
  ['m-2026-01', [until('m-2026-02', '2030-01-14')], undefined],
  [until('m-2026-01', '2026-06-01'), [until('m-2026-02', '2026-07-01')], undefined],
  [until('m-2026-01', '2030-01-14'), [{ id: 'm-2026-02', lifecycle: 'deprecated' }], undefined],
  [{ ...until('a-2411', '2030-01-14'), deprecation_replacement_model: 'b-2512' }, [until('b-2512', '2030-01-14'), 'a-2501'], 'a-2501'],
  ['llama-3.1-8b-v1', ['llama-3.3-70b-v1'], undefined],
])('what is newer than %j', ([model, others, expected]) => {
  const list = parseModelList({ data: [model, ...others].map((one) => (typeof one === 'string' ? { id: one } : one)) });
  expect(newerVersion(list[0], list, '2027-01-01')).toBe(expected);
});

test.for([
  ['openai/gpt-4o-2024-08-06', 'gpt-4o-2024-08-06', true],
  ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', 'claude-sonnet-4-5-20250929', true],
  ['claude-opus-5', 'claude-opus-5-5', false],
  ['deepseek-v3', 'deepseek-v4', false],
] as const)('%s and %s are one model: %s', ([a, b, same]) => {
  expect(isSameModel(a, b)).toBe(same);
});
