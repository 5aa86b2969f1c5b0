import type { Message } from '../../providers/message.ts';

/**
 * How to treat each known key of a message. Ids, types and names are `kept`, since a replay must send them back
 * unchanged.
 */
interface KeyTreatments {
  [key: string]: 'kept' | 'redacted' | KeyTreatments;
}

const MESSAGE: KeyTreatments = {
  role: 'kept',
  name: 'kept',
  tool_call_id: 'kept',
  reference: 'kept',
  phase: 'kept',
  refusal: 'redacted',
  commentary: 'redacted',
  reasoning: 'redacted',
  reasoning_content: 'redacted',
  content: { type: 'kept', text: 'redacted', refusal: 'redacted' },
  function_call: { name: 'kept', arguments: 'redacted' },
  tool_calls: {
    id: 'kept',
    type: 'kept',
    name: 'kept',
    namespace: 'kept',
    function: { name: 'kept', arguments: 'redacted' },
    custom: { name: 'kept', input: 'redacted' },
  },
};

/** These fields are not redacted, since Gemini rejects a tool call that is sent back without its signature. */
export const SIGNATURE = /^thought_?signature$/i;

type Redact = <T>(value: T) => T;

/** `redactExtra` gets an object of the fields that a client or a provider added, such as `parsed_arguments`. */
export function redactMessage(message: Message, redactContent: Redact, redactExtra: Redact): Message {
  function redact(value: unknown, layout: KeyTreatments[string]): unknown {
    if (value == null || (layout === 'kept' && typeof value === 'string')) return value;
    if (typeof layout === 'string' || typeof value !== 'object') return redactContent(value);
    if (Array.isArray(value)) return value.map((item) => redact(item, layout));
    const known: Record<string, unknown> = {};
    let others: Record<string, unknown> | undefined;
    for (const key in value) {
      const field = (value as Record<string, unknown>)[key];
      if (Object.hasOwn(layout, key)) known[key] = redact(field, layout[key] as KeyTreatments[string]);
      else (others ??= {})[key] = field;
    }
    return others ? { ...known, ...redactExtra(others) } : known;
  }
  return redact(message, MESSAGE) as Message;
}
