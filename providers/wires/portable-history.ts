import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { isAnswer, type Message } from '../message.ts';
import type { RequestBody } from './apply.ts';
import { splitReasoning } from './reasoning.ts';
import { hasSignedReasoning } from './signed-reasoning.ts';

// Rewrites a history from one provider into the forms that other providers accept.

/** The fields that hold a model's reasoning, or its reply as it came. Some providers demand them back. */
const REASONING_FIELDS = [
  'reasoning_content',
  'reasoning',
  'reasoning_details',
  'commentary',
  'served',
  'output_items',
  'content_blocks',
];

/** `isOwn` says whether the model that is being called wrote a message itself. */
type HistoryVariant = (messages: Message[], isOwn: (message: Message) => boolean) => Message[];

/**
 * The variants, in the order to try them. Providers do not publish what they accept, and a rejected request costs
 * nothing.
 */
const HISTORY_VARIANTS: HistoryVariant[] = [
  (messages) => messages,
  // Mistral takes only call ids of nine letters or digits, and no field that it does not know.
  (messages, isOwn) => withPlainIds(messages, isOwn).map((one) => (isOwn(one) ? one : withoutReasoning(one))),
  // DeepSeek and Kimi require reasoning with every tool call, even one that another model made.
  (messages, isOwn) =>
    messages.map((one) =>
      isOwn(one) || !one.tool_calls?.length ? one : { ...one, reasoning_content: one.reasoning_content ?? ' ' },
    ),
  // Others refuse even the reasoning that they sent themselves.
  (messages, isOwn) => withPlainIds(messages, isOwn).map(withoutReasoning),
  // Gemini requires a signature with every tool call, and has a stand-in for calls that it did not make.
  (messages, isOwn) => messages.map((one) => (isOwn(one) ? one : withStandInSignature(one))),
];

/** Yields each distinct variant of a history with its index, starting with the variant numbered `first`. */
export function* historyVariants(
  messages: Message[],
  isOwn: (message: Message) => boolean,
  first = 0,
): Generator<[form: number, messages: Message[]]> {
  const yielded: Message[][] = [];
  for (const variant of new Set([first, ...HISTORY_VARIANTS.keys()])) {
    const history = HISTORY_VARIANTS[variant]?.(messages, isOwn) ?? messages;
    if (yielded.some((earlier) => isDeepStrictEqual(earlier, history))) continue;
    yielded.push(history);
    yield [variant, history];
  }
}

/**
 * Yields the forms of a replayed request to try in turn. `form` is what to try first next time if this one is accepted.
 * It is undefined for a form that loses the model's thinking, which must stay a last resort.
 */
export function* requestVariants<Request extends RequestBody & { messages: Message[] }>(
  request: Request,
  isOwn: (message: Message) => boolean,
  first = 0,
): Generator<[form: number | undefined, request: Request]> {
  const signed = request.messages.filter((message) => isOwn(message) && hasSignedReasoning(message));
  for (const [form, messages] of historyVariants(request.messages, isOwn, first))
    yield [signed.every((message) => messages.includes(message)) ? form : undefined, { ...request, messages }];
  if (request.messages.findLast(({ role }) => role === 'assistant')?.tool_calls?.length) {
    const unsigned = { ...request, messages: request.messages.map(withoutReasoning) };
    for (const variant of withoutThinking(unsigned)) yield [undefined, variant];
  }
}

function withPlainIds(messages: Message[], isOwn: (message: Message) => boolean): Message[] {
  const renamed = new Map<string, string>();
  return messages.map((message, at) => {
    const { tool_calls, tool_call_id } = message;
    if (tool_call_id != null) return { ...message, tool_call_id: renamed.get(tool_call_id) ?? tool_call_id };
    if (!tool_calls?.length) return message;
    // Recorded ids can repeat, so a result goes with the latest call that has its id.
    renamed.clear();
    if (isOwn(message)) return message;
    for (const { id } of tool_calls) renamed.set(id, hash('sha256', `${at} ${id}`).slice(0, 9));
    return { ...message, tool_calls: tool_calls.map((call) => ({ ...call, id: renamed.get(call.id) ?? call.id })) };
  });
}

export function withoutReasoning(message: Message): Message {
  const fields = Object.entries(message).filter(([name]) => !REASONING_FIELDS.includes(name));
  const calls = message.tool_calls?.map(({ extra_content: _signature, ...call }) => call);
  return {
    ...(Object.fromEntries(fields) as Message),
    ...(isAnswer(message) && message.content && { content: splitReasoning(message.content).answer }),
    ...(calls && { tool_calls: calls }),
  };
}

function withStandInSignature(message: Message): Message {
  if (!message.tool_calls?.length) return message;
  const extra_content = { google: { thought_signature: 'skip_thought_signature_validator' } };
  return { ...withoutReasoning(message), tool_calls: message.tool_calls.map((call) => ({ ...call, extra_content })) };
}

/**
 * Returns the request without its budget for thinking, if it has one. With a budget, Anthropic may refuse to continue
 * a tool loop whose earlier thinking is missing.
 */
export function withoutThinking<Request extends RequestBody>(request: Request): Request[] {
  return (request.thinking as RequestBody | undefined)?.type === 'enabled' ? [{ ...request, thinking: undefined }] : [];
}
