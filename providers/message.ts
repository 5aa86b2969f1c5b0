import { z } from 'zod';
import { failFast } from '../util/fail-fast.ts';
import { parseJson } from '../util/json.ts';
import { isReasoningPart, splitReasoning } from './wires/reasoning.ts';

export const MAX_MESSAGES = 5000;

/**
 * The `refusal` of a reply that a provider's content policy blocked. It reads like a model's own refusal, and names no
 * policy, so that a check for such a word cannot pass on it.
 */
export const POLICY_REFUSAL = "I'm sorry, but I can't help with that request.";

/** Clients that dump their own types, as Python's do, write null for each field that is not set. */
const OptionalText = z.preprocess((value) => value ?? undefined, z.string().optional()).optional();

const textOr = (fallback: string): z.ZodDefault<z.ZodType<string>> =>
  z.preprocess((value) => value ?? fallback, z.string()).default(fallback);

/** Some servers, such as llama.cpp, give a tool's arguments as an object in place of its JSON text. */
export function argumentsText(value: unknown): string | undefined {
  return value == null ? undefined : typeof value === 'string' ? value : JSON.stringify(value);
}

// Loose objects throughout: providers add fields, and some need them sent back (Gemini's thought signatures).
export const Part = z.looseObject({ type: z.string(), text: OptionalText });
export type Part = z.infer<typeof Part>;

const FunctionCall = z.looseObject({
  name: z.string(),
  arguments: z.preprocess((value) => argumentsText(value) ?? '{}', z.string()).default('{}'),
});

export const ToolCall = z.looseObject({
  id: textOr(''),
  type: textOr('function'),
  function: z.preprocess((value) => value ?? undefined, FunctionCall.optional()).optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

/** An OpenAI chat message. */
export const Message = z
  .looseObject({
    role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
    content: z.union([z.string(), failFast(z.array(Part))]).nullish(),
    refusal: z.string().nullish(),
    tool_calls: failFast(z.array(ToolCall)).nullish(),
    tool_call_id: OptionalText,
  })
  .meta({ id: 'Message' });
export type Message = z.infer<typeof Message>;

/**
 * Returns a message's text. A part with no text, such as an image, shows as its type. Of an assistant's message it is
 * the answer alone, also where no wire has read it, as in an import or in history that an app sends back.
 */
export function textOf(message: Message): string {
  const content = isAnswer(message) ? answerContent(message) : message.content;
  const parts = Array.isArray(content) ? content.map(partText) : [content];
  return [...parts, message.refusal].filter(Boolean).join('\n');
}

function answerContent({ content, phase }: Message): Message['content'] {
  return phase === 'commentary' ? null : splitReasoning(content).answer;
}

function partText(part: Part): string {
  return part.text ?? (typeof part.refusal === 'string' ? part.refusal : `[${part.type}]`);
}

export function isMedia(part: Part): boolean {
  return part.type !== 'text' && part.type !== 'refusal' && !isReasoningPart(part);
}

/** Whether a content policy ended this reply. Its `content` is then whatever was served before that. */
export function isBlocked({ refusal }: Message): boolean {
  return refusal === POLICY_REFUSAL;
}

export function isInstruction({ role }: Message): boolean {
  return role === 'system' || role === 'developer';
}

export function leadingInstructions(messages: Message[]): Message[] {
  const first = messages.findIndex((message) => !isInstruction(message));
  return first < 0 ? messages : messages.slice(0, first);
}

/** A custom tool takes free text in place of JSON. */
const Custom = z.object({ name: z.string(), input: z.string() }).optional();

/** A function call with its arguments parsed. They are undefined when the model wrote broken JSON. */
export const ToolUse = z.object({ name: z.string(), arguments: z.unknown().optional() });
export type ToolUse = z.infer<typeof ToolUse>;

export function parseToolCall(call: ToolCall): ToolUse {
  const custom = Custom.safeParse(call.custom).data;
  if (custom) return { name: custom.name, arguments: custom.input };
  // Some providers send an empty string for a call with no arguments.
  return { name: call.function?.name ?? call.type, arguments: parseJson(call.function?.arguments || '{}') };
}

/**
 * Returns a message's content for comparison, without the ids and extra fields that apps drop or change when they
 * resend it.
 */
export function canonicalText(message: Message): string {
  const calls = toolCallsOf(message).length > 0 ? JSON.stringify(toolUsesIn([message])) : '';
  return `${message.role}:${textOf(message).trim()}${calls}`;
}

/** Like `canonicalText`, for an answer of several messages. Apps may join or split those when they resend them. */
export function canonicalAnswerText(messages: Message[]): string {
  const calls = toolUsesIn(messages);
  return `assistant:${messages.map(resentText).join('').replace(/\s+/g, '')}${calls.length > 0 ? JSON.stringify(calls) : ''}`;
}

/** Commentary counts here, since an app may resend it without its phase. An app never had the words of a block. */
function resentText(message: Message): string {
  const { content, commentary, refusal } = message;
  const text = textOf({ role: 'assistant', content, refusal: isBlocked(message) ? null : refusal });
  return typeof commentary === 'string' ? commentary + text : text;
}

export function isAnswer({ role }: Message): boolean {
  return role === 'assistant';
}

export function hasMedia({ content }: Message): boolean {
  return Array.isArray(content) && content.some(isMedia);
}

export function toolUsesIn(messages: Message[]): ToolUse[] {
  return messages.flatMap(toolCallsOf).map(parseToolCall);
}

/** Older apps offer `functions`, and the call then comes as `function_call`. */
export function toolCallsOf({ tool_calls, function_call }: Message): ToolCall[] {
  const older = function_call ? ToolCall.safeParse({ function: function_call }).data : undefined;
  return older ? [older] : (tool_calls ?? []);
}

/** Retrieved text is untrusted, so it goes to the model as a user message, just before the question. */
export function contextMessage(context: { id: string; text: string }[]): Message {
  return { role: 'user', content: `Retrieved text:\n${context.map(({ id, text }) => `[${id}] ${text}`).join('\n')}` };
}

/** The reverse of `contextMessage`. Returns undefined for a message that it could not have made. */
export function parseContextMessage(message: Message): { id: string; text: string }[] | undefined {
  const [, ...parts] = textOf(message).split(/\n\[([^\]\n]{1,200})\] /);
  const context = parts.flatMap((id, at) =>
    at % 2 === 0 && id === id.trim() ? { id, text: parts[at + 1] ?? '' } : [],
  );
  return message.role === 'user' && context.length > 0 && contextMessage(context).content === message.content
    ? context
    : undefined;
}
