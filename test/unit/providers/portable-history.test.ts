import { expect, test } from 'vitest';
import type { Message } from '../../../providers/message.ts';
import { applyRelease } from '../../../providers/wires/apply.ts';
import { historyVariants, withoutReasoning } from '../../../providers/wires/portable-history.ts';
import { storableMessage } from '../../../traffic/storage/storable.ts';
import { toolCall } from '../../support/provider.ts';

const answer = { type: 'text', text: 'Yes' };
const thinking = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] };

test.for<Message['content']>(['<think>Hm.</think>Yes', [thinking, answer]])(
  'reasoning in the content %j can be left out for another provider',
  (content) => {
    expect(withoutReasoning({ role: 'assistant', content, served: { content } })).toEqual({
      role: 'assistant',
      content: 'Yes',
    });
    expect(withoutReasoning({ role: 'user', content })).toEqual({ role: 'user', content });
  },
);

test('signed thinking is not stored, since redaction would break its signature', () => {
  const signed = [
    { type: 'thinking', thinking: 'Hm.', signature: 's' },
    { type: 'redacted_thinking', data: 'd' },
  ];
  expect(storableMessage({ role: 'assistant', content: [...signed, thinking, answer] }).content).toEqual([
    thinking,
    answer,
  ]);
});

test('another model’s tool call is offered with the signature that Gemini takes in place of its own', () => {
  const variants = [...historyVariants([{ role: 'assistant', tool_calls: [toolCall('get', {})] }], () => false)];
  expect(variants.at(-1)?.[1][0].tool_calls?.[0].extra_content).toEqual({
    google: { thought_signature: 'skip_thought_signature_validator' },
  });
});

test('an item that adds tools does not take the place of a release’s prompt', () => {
  const release = { model: 'm', prompt: 'Help.', tools: [], params: { drop: [], rename: {}, set: {} } };
  const input = [{ type: 'additional_tools', role: 'developer', tools: [] }];
  expect(applyRelease(release, { input }, 'responses')).toMatchObject({ instructions: 'Help.', input });
});
