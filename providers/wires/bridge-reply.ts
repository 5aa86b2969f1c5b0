import { z } from 'zod';
import { failFast } from '../../util/fail-fast.ts';
import { parseJson } from '../../util/json.ts';
import type { RequestBody } from './apply.ts';
import { finishOf } from './finish-reason.ts';

const Text = z.string().nullish();
const Count = z.number().nullish();

export const OutputItem = z.object({
  type: z.string(),
  phase: Text,
  status: Text,
  content: failFast(z.array(z.object({ type: z.string(), text: Text, refusal: Text }))).nullish(),
  call_id: Text,
  name: Text,
  arguments: z.unknown().optional(),
  input: Text,
});
export type OutputItem = z.infer<typeof OutputItem>;

export const ProviderError = z.looseObject({ message: Text, code: z.unknown().optional(), param: Text });
export type ProviderError = z.infer<typeof ProviderError>;

const Usage = z.object({
  input_tokens: z.number(),
  output_tokens: z.number(),
  total_tokens: Count,
  input_tokens_details: z.unknown().optional(),
  output_tokens_details: z.unknown().optional(),
});

export const ResponseHead = z.object({ id: Text, created_at: Count, model: Text, service_tier: Text });
export type ResponseHead = z.infer<typeof ResponseHead>;

const EndedResponse = ResponseHead.extend({
  status: z.enum(['completed', 'incomplete']).nullish(),
  error: z.null().optional(),
  incomplete_details: z.object({ reason: Text }).nullish().catch(null),
  output: failFast(z.array(OutputItem)),
  usage: Usage.nullish().catch(null),
  moderation: z.unknown().optional(),
});

const WithError = z.object({ error: ProviderError });

export interface BridgedCall {
  id: string;
  type: 'function' | 'custom';
  name: string;
  /** The arguments of a function, or the input of a custom tool. */
  text: string;
}

/** What a Chat Completions app is told of a response that has ended. */
export interface BridgedAnswer {
  head: ResponseHead;
  content: string;
  refusal: string;
  calls: BridgedCall[];
  /** The finish reason, if the response did not end normally. */
  cutOff?: 'length' | 'content_filter';
  usage?: RequestBody;
  moderation?: unknown;
}

export interface StatusAndText {
  status: number;
  text: string;
}

/** Rewrites any reply from Responses, except a stream, for Chat Completions. */
export function bridgeReply({ status, text }: StatusAndText): StatusAndText {
  const body = parseJson(text);
  const answer = status === 200 ? answerOf(body) : undefined;
  if (answer) return { status, text: JSON.stringify(completionOf(answer)) };
  if (status !== 200 && !WithError.validate(body)) return { status, text };
  const error = errorOf(body);
  return { status: status === 200 ? statusOf(error) : status, text: JSON.stringify({ error }) };
}

/** Returns undefined unless the body is a response that has ended without an error. */
export function answerOf(body: unknown): BridgedAnswer | undefined {
  const { data } = EndedResponse.safeParse(body);
  if (!data) return undefined;
  const { status, incomplete_details, output, usage, moderation } = data;
  const parts = output.filter(isAnswerItem).flatMap(({ content }) => content ?? []);
  const isIncomplete = status === 'incomplete' || output.findLast(isAnswerItem)?.status === 'incomplete';
  // Chat Completions has no word for any other early ending, and none may look like a normal stop.
  const reason = finishOf(incomplete_details?.reason) === 'content_filter' ? 'content_filter' : 'length';
  return {
    head: data,
    content: parts.map(({ type, text }) => (type === 'output_text' ? (text ?? '') : '')).join(''),
    refusal: parts.map(({ refusal }) => refusal ?? '').join(''),
    calls: output.flatMap((item) => callOf(item) ?? []),
    cutOff: isIncomplete ? reason : undefined,
    usage: usage ? usageOf(usage) : undefined,
    moderation: moderation ?? undefined,
  };
}

/** Commentary is left out. Chat Completions has one text, and an app would take it for part of the answer. */
export function isAnswerItem({ type, phase }: OutputItem): boolean {
  return type === 'message' && phase !== 'commentary';
}

export function callOf({ type, call_id, name, arguments: args, input }: OutputItem): BridgedCall | undefined {
  const named = { id: call_id ?? '', name: name ?? '' };
  if (type === 'custom_tool_call') return { ...named, type: 'custom', text: input ?? '' };
  if (type !== 'function_call') return undefined;
  return {
    ...named,
    type: 'function',
    text: typeof args === 'string' ? args : args == null ? '' : JSON.stringify(args),
  };
}

/** Writes a whole tool call, or with no name a piece of one. */
export function callFields({ type, name, text }: Pick<BridgedCall, 'type' | 'text'> & { name?: string }): RequestBody {
  return type === 'custom' ? { custom: { name, input: text } } : { function: { name, arguments: text } };
}

export function headFields({ id, created_at, model, service_tier }: ResponseHead, object: string): RequestBody {
  return {
    id: id ?? '',
    object,
    created: created_at ?? 0,
    model: model ?? '',
    service_tier: service_tier ?? undefined,
  };
}

export function finishReasonOf({ cutOff, calls }: Pick<BridgedAnswer, 'cutOff' | 'calls'>): string {
  return cutOff ?? (calls.length > 0 ? 'tool_calls' : 'stop');
}

function completionOf(answer: BridgedAnswer): RequestBody {
  const { head, content, refusal, calls, usage, moderation } = answer;
  const message = {
    role: 'assistant',
    content: content || (refusal || calls.length > 0 ? null : ''),
    refusal: refusal || null,
    tool_calls:
      calls.length > 0 ? calls.map((call) => ({ id: call.id, type: call.type, ...callFields(call) })) : undefined,
  };
  const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReasonOf(answer) }];
  return { ...headFields(head, 'chat.completion'), choices, usage, moderation };
}

function usageOf(usage: z.infer<typeof Usage>): RequestBody {
  return {
    prompt_tokens: usage.input_tokens,
    completion_tokens: usage.output_tokens,
    total_tokens: usage.total_tokens ?? usage.input_tokens + usage.output_tokens,
    prompt_tokens_details: usage.input_tokens_details,
    completion_tokens_details: usage.output_tokens_details,
  };
}

const CHAT_PARAMETERS: [onResponses: RegExp, onChat: string][] = [
  [/^input\b/, 'messages'],
  [/^max_output_tokens$/, 'max_completion_tokens'],
  [/^reasoning\.effort$/, 'reasoning_effort'],
  [/^text\.verbosity$/, 'verbosity'],
  [/^text\.format\b/, 'response_format'],
];

/** The name by which the app, and a release's rules, know a parameter that Responses has refused. */
export function chatParameter(name: string): string {
  return CHAT_PARAMETERS.find(([pattern]) => pattern.test(name))?.[1] ?? name;
}

const NO_ANSWER: ProviderError = { message: 'The provider ended its response without an answer.', code: 'no_answer' };

/** Reads the error of an HTTP reply or of a failed response, in the form of Chat Completions. */
export function errorOf(body: unknown): ProviderError {
  const error = WithError.safeParse(body).data?.error ?? NO_ANSWER;
  const type = statusOf(error) === 400 ? 'invalid_request_error' : 'server_error';
  return { type, code: null, ...error, param: error.param ? chatParameter(error.param) : null };
}

/** Responses can report a failure in a 200. A Chat Completions client needs the status to know whether to retry. */
function statusOf({ code }: ProviderError): number {
  if (code === 'rate_limit_exceeded') return 429;
  return /^invalid_|image|policy|content_filter|context_length/.test(String(code)) ? 400 : 502;
}
