import { z } from 'zod';
import type { Conversation } from '../models/conversation.ts';
import { contentHash } from '../models/hash.ts';
import { isMedia, Message, textOf } from '../models/message.ts';
import type { Redactor } from '../models/redact.ts';
import type { ChatRequest } from '../models/release.ts';
import type { Fault, Reply } from '../models/reply.ts';
import type { Assignment } from '../models/route.ts';

/** Only what shapes an answer is kept, so a replay can never ask the provider to store, search or act. */
const REPLAYED_PARAMS = [
  'tool_choice',
  'parallel_tool_calls',
  'temperature',
  'top_p',
  'max_tokens',
  'max_completion_tokens',
  'frequency_penalty',
  'presence_penalty',
  'stop',
  'seed',
  'response_format',
  'reasoning_effort',
  'verbosity',
];

const Messages = z.array(Message);
const Tools = z.array(z.looseObject({ type: z.string() })).catch([]);

/** One request through the gateway, before redaction. */
export interface Exchange {
  suite: string;
  request: ChatRequest;
  conversationId: string | undefined;
  category: string | undefined;
  assignment: Assignment;
  /** What the app was given, which is the baseline's reply if the candidate failed. */
  reply: Reply | undefined;
  fault: Fault | undefined;
  latencyMs: number;
  at: number;
}

/** Stands in for a conversation id: every request of a conversation begins with the same messages. */
export function openingKey({ messages }: ChatRequest): string {
  const answered = messages.findIndex((message) => message.role === 'assistant');
  return contentHash(answered < 0 ? messages : messages.slice(0, answered));
}

/** Throws if the messages are not chat messages. */
export function conversationOf(exchange: Exchange, redactor: Redactor): Conversation {
  const { request, reply, assignment, conversationId, category } = exchange;
  const messages = redactor.value(
    [...Messages.parse(request.messages), ...(reply ? [reply.message] : [])].map(withoutMedia),
  );
  const tools = Tools.parse(request.tools).filter(({ type }) => type === 'function' || type === 'custom');
  const params = Object.fromEntries(REPLAYED_PARAMS.map((name) => [name, request[name]]));
  return {
    suite: exchange.suite,
    id: conversationId ? redactor.text(conversationId).slice(0, 500) : derivedId(messages),
    messages,
    params: redactor.value({ ...params, ...(tools.length > 0 && { tools }) }),
    category: category && redactor.text(category).slice(0, 100),
    model: reply?.model?.replaceAll('\0', '') ?? assignment.release.model,
    releaseId: assignment.release.id,
    arm: assignment.arm,
    rolloutId: assignment.rolloutId,
    fault: exchange.fault,
    usage: reply?.usage,
    latencyMs: exchange.latencyMs,
    at: exchange.at,
  };
}

/** The first reply tells apart users who open with the same words. Only its text and call ids come back unchanged. */
function derivedId(messages: Message[]): string {
  const first = messages.find(({ role }) => role === 'assistant');
  return contentHash([openingKey({ messages }), first && textOf(first), first?.tool_calls?.map(({ id }) => id) ?? []]);
}

/** Images, audio and files cannot be redacted, so only their type is stored. */
function withoutMedia({ audio: _audio, ...message }: Message): Message {
  if (!Array.isArray(message.content)) return message;
  return { ...message, content: message.content.map((part) => (isMedia(part) ? { type: part.type } : part)) };
}
