import { expect, test } from 'vitest';
import { familyOf, pinOf } from '../../../providers/pins.ts';

const NAMES = {
  alias: `gpt-4o gpt-4-turbo-preview o3 o4-mini gpt-5.5 gpt-5.2-chat-latest gpt-5.6 gpt-4.1-mini openai/gpt-4o claude-sonnet-4-5 claude-haiku-4-5
    claude-3-5-haiku-latest gemini-flash-latest gemini-1.5-flash gemini-2.0-flash mistral-medium-latest mistral-medium-3 labs-devstral-small-2512 large-latest
    openai.gpt-5.5 us.openai.gpt-5.4 google.gemini-2.0-flash deepseek-v4-flash deepseek-v4-pro deepseek-v4-flash-vision-exp
    deepseek/deepseek-v4-flash deepseek-flash deepseek-chat deepseek-reasoner`,
  pinned: `gpt-4o-2024-08-06 gpt-4-0613 gpt-4-0314 gpt-4-0125-preview gpt-3.5-turbo-0301 gpt-5.5-2026-04-23 gpt-5.6-sol gpt-6-astra claude-sonnet-4-5-20250929
    claude-sonnet-4-6 claude-opus-5 claude-opus-5-5 gemini-2.0-flash-001 gemini-2.5-flash gemini-3.6-flash gemini-2.5-flash-preview-09-2025
    anthropic.claude-sonnet-4-5-20250929-v1:0 anthropic.claude-opus-4-6-v1 anthropic.claude-sonnet-4-6 jp.amazon.nova-2-lite-v1:0
    mistral-medium-3-5 mistral-large-2512 large-2026-06 text-davinci-003 helper-v2
    openai.gpt-5.5-2026-04-23 global.openai.gpt-5.6-sol openai.gpt-oss-120b-1:0 meta.llama3-70b-instruct-v1:0 deepseek.v3.2
    deepseek-v4-flash-0731 deepseek/deepseek-chat-v3-0324`,
  unknown:
    'prod-chat large my-model-70b gpt-6.1-sol-healthcare openai/gpt-6-astra-healthcare deepseek-ai/DeepSeek-V4-Flash',
};

test.for(Object.entries(NAMES).flatMap(([pin, names]) => names.split(/\s+/).map((name) => [name, pin])))(
  '%s is %s',
  ([name, pin]) => {
    expect(pinOf(name).pin).toBe(pin);
  },
);

test.for([
  ['chat-2026-06', { kind: 'azure', upgrade: 'OnceNewDefaultVersionAvailable' }, 'alias', false],
  ['prod-chat', { kind: 'azure', upgrade: 'OnceCurrentVersionExpired' }, 'pinned', true],
  ['prod-chat', { kind: 'azure', upgrade: 'NoAutoUpgrade' }, 'pinned', false],
  ['chat-2026-06', { kind: 'azure' }, 'pinned', true],
  ['gpt-4o', { kind: 'azure' }, 'unknown', false],
  ['llama3.2', { kind: 'ollama' }, 'alias', false],
  ['llama3:70b', { kind: 'ollama' }, 'unknown', false],
  ['gpt-3.5-turbo', { kind: 'ollama' }, 'unknown', false],
  ['gemini-2.5-flash-preview-09-2025', {}, 'pinned', true],
  ['gpt-5.6-sol', {}, 'pinned', true],
] as const)('%s on %j is %s', ([name, host, pin, warns]) => {
  const reading = pinOf(name, host);
  expect([reading.pin, reading.warning !== undefined]).toEqual([pin, warns]);
});

test('models of one maker are one family', () => {
  const families = [
    'gpt-4-0613',
    'o3-2025-04-16',
    'us.openai.gpt-5.6-sol',
    'us.anthropic.claude-opus-5',
    'claude-opus-5',
    'mixtral-8x7b',
    'large-2026-06',
    'judge-2026-06',
  ].map(familyOf);
  expect(families).toEqual(['openai', 'openai', 'openai', 'anthropic', 'anthropic', 'mistral', 'large', 'judge']);
});
