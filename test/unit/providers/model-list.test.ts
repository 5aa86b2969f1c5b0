import { expect, test } from 'vitest';
import { parseModelList } from '../../../providers/retirement/model-list.ts';
import { isSameModel, newerVersion } from '../../../providers/retirement/versions.ts';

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
  ['llama-3.1-8b-v1', ['llama-3.3-70b-v1'], undefined],
])('what is newer than %j', ([model, others, expected]) => {
  const list = parseModelList({ data: [model, ...others].map((one) => (typeof one === 'string' ? { id: one } : one)) });
  expect(newerVersion(list[0], list)).toBe(expected);
});

test.for([
  ['openai/gpt-4o-2024-08-06', 'gpt-4o-2024-08-06', true],
  ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', 'claude-sonnet-4-5-20250929', true],
  ['claude-opus-5', 'claude-opus-5-5', false],
  ['deepseek-v3', 'deepseek-v4', false],
] as const)('%s and %s are one model: %s', ([a, b, same]) => {
  expect(isSameModel(a, b)).toBe(same);
});
