import type { RequestBody } from './apply.ts';

// Some providers sign the reasoning behind a tool call, and reject it from any other model or prompt. These read
// unvalidated requests, since the gateway asks about every one.

type Item = RequestBody | null | undefined;

const itemsOf = (list: unknown): Item[] => (Array.isArray(list) ? (list as Item[]) : []);

export const isThinkingBlock = (block: Item): boolean =>
  block?.type === 'thinking' || block?.type === 'redacted_thinking';

/** Whether a chat message has reasoning that only its own model can read. */
export function hasSignedReasoning(message: Item): boolean {
  return (
    itemsOf(message?.content_blocks).some(isThinkingBlock) ||
    itemsOf(message?.output_items).length > 0 ||
    itemsOf(message?.reasoning_details).length > 0 ||
    itemsOf(message?.tool_calls).some((call) => call?.extra_content)
  );
}

/** Whether a signed item comes after the history's last question. */
function signedSinceQuestion(history: unknown, isSigned: (item: Item) => unknown, isQuestion = isFromUser): boolean {
  const last = itemsOf(history).findLast((item) => isQuestion(item) || isSigned(item));
  return last !== undefined && !isQuestion(last);
}

const isFromUser = (item: Item): boolean => item?.role === 'user';

export const inSignedChatLoop = ({ messages }: RequestBody): boolean =>
  signedSinceQuestion(messages, hasSignedReasoning);

export const inSignedResponsesLoop = ({ input }: RequestBody): boolean =>
  signedSinceQuestion(input, (item) => item?.type === 'reasoning' && item.encrypted_content);

export const inSignedMessagesLoop = ({ messages }: RequestBody): boolean =>
  signedSinceQuestion(
    messages,
    (item) => itemsOf(item?.content).some(isThinkingBlock),
    (item) => isFromUser(item) && !itemsOf(item?.content).some((block) => block?.type === 'tool_result'),
  );
