import { z } from 'zod';
import { type Message, POLICY_REFUSAL, parseToolCall, textOf } from './message.ts';
import { splitReasoning } from './wires/reasoning.ts';

export const MAX_REPLY_BYTES = 64 * 2 ** 20;
/** The limit for one answer, over all its steps. */
export const MAX_TOOL_CALLS = 1000;
/** This is far more than any provider's `n` allows. */
export const MAX_CHOICES = 1000;

/** Ways in which a model can fail to answer. Each one counts against it, with no judge needed. */
export const Fault = z
  .enum(['error', 'timeout', 'rejected', 'empty', 'cut_off', 'unknown_ending', 'invalid_tool_arguments', 'step_limit'])
  .meta({ id: 'Fault' });
export type Fault = z.infer<typeof Fault>;

export const FAULT_TEXT: Record<Fault, string> = {
  error: 'the request ended in an error',
  timeout: 'it took so long to begin that the baseline answered in its place',
  rejected: 'the provider rejected the request',
  empty: 'the reply was empty',
  cut_off: 'the reply was cut off',
  unknown_ending: 'the provider gave a reason for ending the reply that is not known to be a normal stop',
  invalid_tool_arguments: 'a tool call had arguments that are not JSON',
  step_limit: 'the model kept calling tools and never answered',
};

/** Totals: input includes cached tokens, and output includes reasoning. */
export const Usage = z.object({
  input: z.number(),
  output: z.number(),
  /** The parts of `input` that were read from the provider's cache, and written to it. */
  cachedInput: z.number().optional(),
  cacheWrite: z.number().optional(),
});
export type Usage = z.infer<typeof Usage>;

export interface Reply {
  message: Message;
  fault?: Fault;
  /** The provider's content policy stopped it. That is a refusal, and no fault. */
  blocked?: boolean;
  /** The model that the provider says answered. */
  model?: string;
  usage?: Usage;
  latencyMs?: number;
  /** The ids by which a later request can build on a Responses reply. */
  ids?: string[];
}

/** Why a provider ended a reply. */
export type Finish = 'stop' | 'length' | 'content_filter' | 'error' | 'unknown';

const FINISH_FAULTS: Partial<Record<Finish, Fault>> = { length: 'cut_off', error: 'error', unknown: 'unknown_ending' };

/** Reads the message that a provider sent, given how it ended. */
export function replyOf(sent: Message, finish: Finish): Reply {
  const message = withReasoningApart(sent);
  if (finish !== 'content_filter') return { message, fault: FINISH_FAULTS[finish] ?? messageFault(message) };
  // The block ends the turn, so a tool call that it interrupted is not one that the model made.
  const { tool_calls: _calls, function_call: _call, ...rest } = message;
  return { message: { ...rest, refusal: POLICY_REFUSAL }, blocked: true };
}

/** The reply to a request that a content policy blocked with an error status. The user got a refusal, at no cost. */
export function blockedReply(): Reply {
  return { ...replyOf({ role: 'assistant', content: null }, 'content_filter'), usage: { input: 0, output: 0 } };
}

/** Whether the provider sent the reasoning inside the answer's text, where the app gets it too. */
export function hadInlineReasoning({ served }: Message): boolean {
  return typeof (served as Partial<Message> | undefined)?.content === 'string';
}

/** Leaves only the answer in `content`. `served` keeps the fields as they came, for a provider that needs them back. */
function withReasoningApart(message: Message): Message {
  const { content, reasoning_content } = message;
  const { answer, reasoning } = splitReasoning(content);
  if (answer === content) return message;
  return {
    ...message,
    content: answer || null,
    ...(reasoning.trim() && { reasoning_content: reasoning_content || reasoning }),
    served: { content, reasoning_content },
  };
}

export function messageFault(message: Message): Fault | undefined {
  const calls = message.tool_calls ?? [];
  if (calls.some((call) => parseToolCall(call).arguments === undefined)) return 'invalid_tool_arguments';
  if (calls.length === 0 && !message.function_call && textOf(message).trim() === '') return 'empty';
  return undefined;
}

const FEW_TOKENS = 32;

/** Whether the token limit is so low, as for a label or a title, that the app must intend the reply to be cut off. */
export function allowsFewTokens({ max_tokens, max_completion_tokens }: Record<string, unknown>): boolean {
  const limit = max_completion_tokens ?? max_tokens;
  return typeof limit === 'number' && limit <= FEW_TOKENS;
}

/** Whether a reply was cut off only by such a limit. It is then judged as it is, and is not a fault. */
export function isCutOffAsRequested(request: Record<string, unknown>, { message, fault }: Reply): boolean {
  return fault === 'cut_off' && allowsFewTokens(request) && messageFault(message) === undefined;
}

/** Unknown usage stays unknown: adding it as zero would understate the cost. */
export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return undefined;
  const cachedInput = (a.cachedInput ?? 0) + (b.cachedInput ?? 0);
  const cacheWrite = (a.cacheWrite ?? 0) + (b.cacheWrite ?? 0);
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    ...(cachedInput > 0 && { cachedInput }),
    ...(cacheWrite > 0 && { cacheWrite }),
  };
}
