import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { failFast, USUAL_MESSAGES } from '../../util/fail-fast.ts';
import { type Message, ToolCall } from '../message.ts';
import type { ParamRules, Release } from '../release.ts';
import { isBridged, type ModelApi } from './apis.ts';
import { applyRelease, type RequestBody } from './apply.ts';
import { flattenType, responses } from './responses.ts';
import { Fields } from './responses-items.ts';

const CARRIED = new Set([
  'model',
  'stream',
  'tools',
  'tool_choice',
  'parallel_tool_calls',
  'response_format',
  'temperature',
  'top_p',
  'max_tokens',
  'max_completion_tokens',
  'reasoning_effort',
  'verbosity',
  'metadata',
  'moderation',
  'user',
  'safety_identifier',
  'service_tier',
  'prompt_cache_key',
  'prompt_cache_options',
  'prompt_cache_retention',
  // Only Responses has these. A release's rules may set them.
  'reasoning',
  'truncation',
  'max_tool_calls',
]);

/** Sending one of these values, or null, is the same as leaving the parameter out. */
const NO_OP_VALUES = new Map<string, unknown>([
  ['n', 1],
  ['stop', []],
  ['frequency_penalty', 0],
  ['presence_penalty', 0],
  ['logit_bias', {}],
  ['logprobs', false],
  ['top_logprobs', 0],
  ['modalities', ['text']],
  ['store', false],
]);

const TOKEN_LIMITS = ['max_tokens', 'max_completion_tokens'];
/** Responses refuses a lower limit. */
const MIN_OUTPUT_TOKENS = 16;

const CARRIED_PARTS = ['text', 'refusal', 'image_url', 'file'];
const IN_MESSAGES = 'messages.';
const MAX_NAMES = 20;

const Part = z.looseObject({ type: z.string(), text: z.string().optional(), refusal: z.string().optional() });

/** Any other field is left out: it is a provider's reasoning, or something that a client library added to a reply. */
const ChatMessage = z.object({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
  content: z.union([z.string(), failFast(z.array(Part))]).nullish(),
  refusal: z.string().nullish(),
  tool_calls: failFast(z.array(ToolCall)).nullish(),
  tool_call_id: z.string().nullish(),
  name: z.unknown().optional(),
  audio: z.unknown().optional(),
  function_call: z.unknown().optional(),
});
type ChatMessage = z.infer<typeof ChatMessage>;
const ChatMessages = failFast(z.array(ChatMessage), USUAL_MESSAGES);
const Tools = failFast(z.array(Fields)).nullish();

export interface BridgedRequest {
  body: RequestBody;
  /** What the body lacks of the request. Unless this is empty, the body must not be sent. */
  uncarried: string[];
}

/** Rewrites a Chat Completions request, to which the release has been applied, for Responses. */
export function bridgeRequest(request: RequestBody, { drop }: Pick<ParamRules, 'drop'>): BridgedRequest {
  const [messages, tools] = [ChatMessages.safeParse(request.messages), Tools.safeParse(request.tools)];
  if (!messages.success || !tools.success) return { body: {}, uncarried: [messages.success ? 'tools' : 'messages'] };
  const carried: RequestBody = {};
  for (const name of CARRIED) if (request[name] != null) carried[name] = request[name];
  const body = responses.writeRequest({
    ...carried,
    messages: messages.data.flatMap(carriedMessage),
    tools: tools.data?.map(carriedTool),
    tool_choice: carriedChoice(carried.tool_choice),
  });
  const inMessages = uncarriedInMessages(messages.data).filter((name) => !drop.includes(name));
  return { body, uncarried: [...uncarriedParameters(request), ...inMessages] };
}

/** What the bridge could not carry of an app's request, before any release's rules. These names are safe to store. */
export function uncarriedNames(api: ModelApi, request: RequestBody): string[] | undefined {
  if (api !== 'chat') return undefined;
  const messages = Array.isArray(request.messages) ? (request.messages as ChatMessage[]) : [];
  const names = [...uncarriedParameters(request), ...uncarriedInMessages(messages)];
  return names.length > 0 ? names : undefined;
}

/**
 * What a release would lack of a request with these parameters, after its rules. A stored call keeps only some
 * parameters, so `stored` gives the `uncarriedNames` of the whole request.
 */
export function uncarriedBy(
  release: Pick<Release, 'model' | 'api' | 'params'>,
  appApi: ModelApi,
  params: RequestBody,
  stored: string[] = [],
): string[] {
  if (!isBridged(release, appApi)) return [];
  const inMessages = stored.filter((name) => name.startsWith(IN_MESSAGES));
  const request = { ...params };
  for (const name of stored) if (!inMessages.includes(name)) request[name] ??= true;
  const applied = applyRelease({ model: release.model, params: release.params, tools: [] }, request);
  return [...uncarriedParameters(applied), ...inMessages.filter((name) => !release.params.drop.includes(name))];
}

/** `subject` says who sends the parameters. */
export function uncarriedProblem(model: string, names: string[], subject = 'The request has'): string {
  const listed = names.join(', ');
  const minimum = names.some((name) => TOKEN_LIMITS.includes(name))
    ? ` A token limit must be ${MIN_OUTPUT_TOKENS} or more there.`
    : '';
  return `${subject} ${listed}, which cannot be carried to the Responses API, where ${model} is called.${minimum} Leave that out, or drop it on purpose with "params: { drop: [${listed}] }" for ${model} in config/models.yaml.`;
}

function uncarriedParameters(request: RequestBody): string[] {
  const isUncarried = (name: string): boolean => {
    const value = request[name];
    // `stream_options` is for the bridge's own stream.
    if (value == null || name === 'messages' || name === 'stream_options') return false;
    if (TOKEN_LIMITS.includes(name)) return typeof value === 'number' && value < MIN_OUTPUT_TOKENS;
    return !CARRIED.has(name) && !isDeepStrictEqual(value, NO_OP_VALUES.get(name));
  };
  return safeNames(Object.keys(request).filter(isUncarried));
}

function uncarriedInMessages(messages: ChatMessage[]): string[] {
  const names: string[] = [];
  for (const { role, content, name, audio, function_call } of messages) {
    if (role === 'function' || function_call != null) names.push('function_call');
    // A tool's result is matched by its call's id, so its name adds nothing.
    else if (name != null && role !== 'tool') names.push('name');
    if (audio != null) names.push('audio');
    if (Array.isArray(content)) for (const { type } of content) if (!CARRIED_PARTS.includes(type)) names.push(type);
  }
  return safeNames(names).map((name) => IN_MESSAGES + name);
}

/** A name that does not look like a parameter's could be a customer's text. */
function safeNames(names: string[]): string[] {
  return [...new Set(names.map((name) => (/^[a-z_][a-z\d_]{0,39}$/i.test(name) ? name : 'unknown')))].slice(
    0,
    MAX_NAMES,
  );
}

function carriedMessage({ role, content, refusal, tool_calls, tool_call_id }: ChatMessage): Message[] {
  if (role === 'function') return [];
  const parts = Array.isArray(content) ? content.filter(({ type }) => CARRIED_PARTS.includes(type)) : undefined;
  if (role !== 'assistant')
    return [{ role, content: parts?.map(withoutCacheControl) ?? content, tool_call_id: tool_call_id ?? undefined }];
  const text = parts?.map((part) => part.text ?? part.refusal ?? '').join('') ?? content;
  const calls = tool_calls?.map(({ id, type, function: named, custom }) =>
    named ? { id, type, function: { name: named.name, arguments: named.arguments } } : { id, type, custom },
  );
  return [{ role, content: text || refusal || null, tool_calls: calls }];
}

/** This is a hint for another provider's cache, and does not change the answer. */
function withoutCacheControl({ cache_control: _hint, ...part }: z.infer<typeof Part>): z.infer<typeof Part> {
  return part;
}

function carriedTool(tool: RequestBody): RequestBody {
  if (tool.type === 'custom') {
    const custom = Fields.safeParse(tool.custom).data;
    const format = Fields.safeParse(custom?.format).data;
    return format?.grammar ? { ...tool, custom: { ...custom, format: flattenType(format) } } : tool;
  }
  if (tool.type !== 'function') return tool;
  const { strict, parameters, ...definition } = (tool.function ?? {}) as RequestBody;
  // Responses takes a schema as strict unless it is told otherwise, and Chat Completions does not.
  return {
    type: 'function',
    function: { ...definition, parameters: parameters ?? { type: 'object', properties: {} }, strict: strict ?? false },
  };
}

function carriedChoice(choice: unknown): unknown {
  const allowed = (choice as { allowed_tools?: RequestBody } | undefined)?.allowed_tools;
  const tools = allowed && Tools.safeParse(allowed.tools).data;
  return tools ? { type: 'allowed_tools', allowed_tools: { ...allowed, tools: tools.map(flattenType) } } : choice;
}
