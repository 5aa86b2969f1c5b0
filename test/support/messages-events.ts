import { event } from './events.ts';

interface Block {
  type: string;
  text?: string;
  thinking?: string;
  signature?: string;
  input?: unknown;
}

/** One event of a Messages stream. */
export const namedEvent = (type: string, fields: object = {}) => `event: ${type}\n${event({ type, ...fields })}`;

const pieces = (text = '') => text.match(/[^]{1,12}/gu) ?? [];

function blockEvents(block: Block, index: number) {
  const { type, text, thinking, signature, input } = block;
  const json = typeof input === 'string' ? input : JSON.stringify(input);
  const empty = { text: { text: '' }, thinking: { thinking: '', signature: '' }, tool_use: { input: {} } }[type];
  const deltas = [
    ...pieces(text).map((piece) => ({ type: 'text_delta', text: piece })),
    ...pieces(thinking).map((piece) => ({ type: 'thinking_delta', thinking: piece })),
    ...(signature ? [{ type: 'signature_delta', signature }] : []),
    ...pieces(json).map((piece) => ({ type: 'input_json_delta', partial_json: piece })),
  ];
  return [
    namedEvent('content_block_start', { index, content_block: { ...block, ...empty } }),
    ...deltas.map((delta) => namedEvent('content_block_delta', { index, delta })),
    namedEvent('content_block_stop', { index }),
  ];
}

/** The stream that gives a whole Messages reply. An `input` that is text is sent as it is, as broken JSON would be. */
export function messagesEvents(whole: { content: Block[]; stop_reason: unknown; usage?: { output_tokens: number } }) {
  const { content, stop_reason, usage } = whole;
  const opening = { ...whole, content: [], stop_reason: null, usage: usage && { ...usage, output_tokens: 1 } };
  return [
    namedEvent('message_start', { message: opening }),
    namedEvent('ping'),
    ...content.flatMap(blockEvents),
    namedEvent('message_delta', {
      delta: { stop_reason },
      usage: usage && { input_tokens: null, output_tokens: usage.output_tokens },
    }),
    namedEvent('message_stop'),
  ].join('');
}
