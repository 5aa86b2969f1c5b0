import type { Message } from '../../providers/message.ts';

/**
 * How to treat each known key of a message. Ids, types and names are `kept`, since a replay must send them back
 * unchanged.
 */
interface Layout {
  [key: string]: 'kept' | 'said' | Layout;
}

const MESSAGE: Layout = {
  role: 'kept',
  name: 'kept',
  tool_call_id: 'kept',
  reference: 'kept',
  phase: 'kept',
  refusal: 'said',
  reasoning: 'said',
  reasoning_content: 'said',
  content: { type: 'kept', text: 'said', refusal: 'said' },
  function_call: { name: 'kept', arguments: 'said' },
  tool_calls: {
    id: 'kept',
    type: 'kept',
    name: 'kept',
    function: { name: 'kept', arguments: 'said' },
    custom: { name: 'kept', input: 'said' },
  },
};

/** These fields are not redacted, since Gemini rejects a tool call that is sent back without its signature. */
export const SIGNATURE = /^thought_?signature$/i;

type Redact = <T>(value: T) => T;

/** `redactExtra` gets an object of the fields that a client or a provider added, such as `parsed_arguments`. */
export function redactMessage(message: Message, said: Redact, extra: Redact): Message {
  function redact(value: unknown, layout: Layout[string]): unknown {
    if (value == null || (layout === 'kept' && typeof value === 'string')) return value;
    if (typeof layout === 'string' || typeof value !== 'object') return said(value);
    if (Array.isArray(value)) return value.map((item) => redact(item, layout));
    const known: Record<string, unknown> = {};
    let others: Record<string, unknown> | undefined;
    for (const key in value) {
      const field = (value as Record<string, unknown>)[key];
      if (Object.hasOwn(layout, key)) known[key] = redact(field, layout[key] as Layout[string]);
      else (others ??= {})[key] = field;
    }
    return others ? { ...known, ...extra(others) } : known;
  }
  return redact(message, MESSAGE) as Message;
}
