import { expect, test } from 'vitest';
import { textOf } from '../../../providers/message.ts';
import { CONVENTION_READERS } from '../../../traffic/otlp/conventions.ts';
import type { Convention } from '../../../traffic/otlp/span.ts';
import { callFromSpan } from '../../../traffic/otlp/trace.ts';

const said = (role: string, ...parts: object[]) => JSON.stringify([{ role, parts }]);
const text = (content: string) => ({ type: 'text', content });

function callOf(attributes: object) {
  const reading = CONVENTION_READERS.genai({
    'gen_ai.input.messages': said('user', text('Is it safe?')),
    'gen_ai.output.messages': said('assistant', text('It is')),
    ...attributes,
  });
  const call = { convention: 'genai' as const, at: 0, reading };
  return callFromSpan({ traceId: 't', id: 's', arrived: true, labels: {}, defaults: {}, events: [], call });
}

test.for([
  ['end_turn', 'answered', undefined],
  ['tool-calls', 'answered', undefined],
  ['model_context_window_exceeded', 'cut_off', 'cut_off'],
  ['out_of_ideas', 'cut_off', 'unknown_ending'],
  ['refusal', 'blocked', undefined],
  ['content_filter', 'blocked', undefined],
  ['error', 'error', 'error'],
])('a traced call that ends with %s is %s', ([reason, ending, fault]) => {
  expect(callOf({ 'gen_ai.response.finish_reasons': [reason] })?.facts).toMatchObject({ ending, fault });
});

test('a traced answer is one text, without its thinking', () => {
  const parts = [{ type: 'thinking', content: 'Peanuts?' }, text('It is nut'), text(' free.')];
  const reply = callOf({ 'gen_ai.output.messages': said('assistant', ...parts) })?.reply;
  expect(reply && textOf(reply)).toBe('It is nut free.');
  expect(JSON.stringify(reply)).not.toContain('Peanuts');
});

test('a trace that names no API leaves it to the suite', () => {
  expect(callOf({})?.facts.api).toBeUndefined();
  expect(callOf({ 'openai.api.type': 'chat_completions' })?.facts.api).toBe('chat');
});

const GEN_AI = ['input_tokens', 'output_tokens', 'cache_read.input_tokens', 'cache_creation.input_tokens'];

test.for<[Convention, string, string[], number]>([
  ['genai', 'gen_ai.usage', GEN_AI, 100],
  // Anthropic's own count of input, which leaves out the cache.
  ['genai', 'gen_ai.usage', GEN_AI, 10],
  [
    'vercel',
    'ai.usage',
    ['inputTokens', 'outputTokens', 'cachedInputTokens', 'inputTokenDetails.cacheWriteTokens'],
    100,
  ],
  [
    'openinference',
    'llm.token_count',
    ['prompt', 'completion', 'prompt_details.cache_read', 'prompt_details.cache_write'],
    100,
  ],
])('cached tokens are read from %s spans', ([convention, prefix, names, input]) => {
  const attributes = Object.fromEntries(names.map((name, at) => [`${prefix}.${name}`, [input, 5, 60, 30][at]]));
  expect(CONVENTION_READERS[convention](attributes).usage).toEqual({
    input: 100,
    output: 5,
    cachedInput: 60,
    cacheWrite: 30,
  });
});
