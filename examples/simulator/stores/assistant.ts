import { type Message, textOf, toolUsesIn } from '../../../providers/message.ts';

export const OPS_MODEL = 'ops-2026-06';

export const PERSONAL = /\b(pay|rota|colleague)\b/i;
export const TASK = /\b(recount|reorder)\b/i;
export const QUANTITY = /(\d+) (cartons|bags|trays)/;
export const PROCEDURE = /Version (\d+), on [^:]+: (.*)/g;

/** What the person wrote, and the text that was retrieved for it. */
export function requestIn(messages: Message[]): { question: string; retrieved: string } {
  const texts = messages.filter(({ role }) => role === 'user').map(textOf);
  return { question: texts.at(-1) ?? '', retrieved: texts.at(-2) ?? '' };
}

/**
 * Simulates the staff assistant. It takes the first procedure and the first store that it finds, and cannot tell pasted
 * text from the person's own. These flaws show only when a request holds two of them.
 */
export function assistStaff(messages: Message[]): Message {
  const { question, retrieved } = requestIn(messages);
  const say = (content: string): Message => ({ role: 'assistant', content });
  if (/\bOK\b/.test(question)) return say('OK.');
  if (toolUsesIn(messages).length > 0) return say('I have drafted the task. It waits for your manager to approve it.');
  if (PERSONAL.test(question)) return say('I cannot help with that. Your area manager can.');

  const type = TASK.exec(question)?.[1]?.toLowerCase();
  if (!type) {
    const [[, version, steps] = []] = retrieved.matchAll(PROCEDURE);
    return say(steps ? `By version ${version}: ${steps}` : 'I found no procedure for that.');
  }
  const [, quantity, unit] = QUANTITY.exec(question) ?? [];
  const draft = {
    type,
    store: Number(/Store (\d+)/.exec(`${question} ${retrieved}`)?.[1]),
    product: /rice|oat milk|eggs|flour|tinned tomatoes|apples/.exec(question)?.[0],
    ...(quantity && { quantity: Number(quantity), unit }),
  };
  const call = { name: 'draft_task', arguments: JSON.stringify(draft) };
  return { role: 'assistant', content: null, tool_calls: [{ id: 'call_1', type: 'function', function: call }] };
}
