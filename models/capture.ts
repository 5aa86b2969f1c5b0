import { z } from 'zod';
import { type Conversation, type Part, plainCategory } from './conversation.ts';
import { failFast } from './lists.ts';
import { gistOf, isInstruction, isMedia, type Message } from './message.ts';
import { type Redactor, Unredacted } from './redaction/redactor.ts';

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

const Tools = failFast(z.array(z.looseObject({ type: z.string() }))).catch([]);

/** One request with its reply, or one whole conversation, as it arrives. It is never stored in this form. */
export interface Capture extends Omit<Conversation, 'id' | 'parts'> {
  /** The app's own id for the conversation. Without one, it is derived from the opening messages. */
  id?: string;
  /** The same for a capture that is delivered twice. */
  partId: string;
  continues?: boolean;
  /** Chat Completions parameters, of which only the safe ones are kept. */
  params: Record<string, unknown>;
  /** The app's own id for the user. */
  user?: string;
}

/** Traffic whose text cannot be redacted is kept without it, since its arm and its fault are still evidence. */
export function conversationOf(capture: Capture, redactor: Redactor): Conversation {
  try {
    return wholeConversationOf(capture, redactor);
  } catch (error) {
    if (!(error instanceof Unredacted)) throw error;
    return textlessConversationOf(capture, redactor);
  }
}

export function textlessConversationOf(capture: Capture, redactor: Redactor): Conversation {
  return stored(capture, { messages: [], params: {}, textLost: true }, redactor);
}

/** Throws `Unredacted`, for a sender who can be told. */
export function wholeConversationOf(capture: Capture, redactor: Redactor): Conversation {
  const messages = redactor.messages(capture.messages.map(withoutMedia));
  const offered = capture.params.tools === undefined ? [] : Tools.parse(capture.params.tools);
  const tools = offered.filter(({ type }) => type === 'function' || type === 'custom');
  const params: Record<string, unknown> = tools.length > 0 ? { tools } : {};
  for (const name of REPLAYED_PARAMS) if (capture.params[name] != null) params[name] = capture.params[name];
  const hostedTools = capture.hostedTools || tools.length < offered.length || capture.params.web_search_options != null;
  return stored(capture, { messages, params: redactor.definitions(params), hostedTools }, redactor);
}

type Redacted = Pick<Conversation, 'messages' | 'params' | 'hostedTools'> & Pick<Part, 'textLost'>;

/** The one way in which traffic becomes something that may be stored. */
function stored(
  { partId, continues, ...capture }: Capture,
  { messages, params, hostedTools, textLost }: Redacted,
  redactor: Redactor,
): Conversation {
  return {
    ...capture,
    id: conversationId(capture, redactor),
    messages,
    parts: [{ id: partId, at: capture.at, count: messages.length, continues, textLost }],
    params,
    hostedTools,
    category: capture.category && storedCategory(capture.category, redactor),
    user: capture.user && redactor.digest(capture.user),
    model: capture.model && columnText(capture.model),
  };
}

export function conversationId(
  { id, messages, user }: Pick<Capture, 'id' | 'messages' | 'user'>,
  redactor: Redactor,
): string {
  return id === undefined ? derivedId(messages, user, redactor) : storedId(id, redactor);
}

/** An id can be an email address, or longer than an index allows. */
export function storedId(id: string, redactor: Redactor): string {
  return id.length > 200 || id !== columnText(id) || redactor.isPersonal(id) ? `hashed-${redactor.digest(id)}` : id;
}

/** Undefined when it cannot be redacted, which leaves the category to the judge. */
export function storedCategory(category: string, redactor: Redactor): string | undefined {
  try {
    return columnText(plainCategory(redactor.text(category)));
  } catch (error) {
    if (error instanceof Unredacted) return undefined;
    throw error;
  }
}

export function columnText(text: string): string {
  return text.slice(0, 200).replace(/[\p{Cc}\p{Cs}]/gu, '');
}

/** What every request of a conversation begins with. The system message is left out, since apps rewrite it. */
export function openingOf(messages: Message[]): string {
  const asked = messages.findIndex(({ role }) => role === 'user');
  const answered = messages.findIndex(({ role }, at) => role === 'assistant' && at > asked);
  const opening = messages.slice(0, answered < 0 ? undefined : answered).filter((message) => !isInstruction(message));
  return opening.map(gistOf).join('\n');
}

/** The first reply tells apart users who open with the same words. */
function derivedId(messages: Message[], user: string | undefined, redactor: Redactor): string {
  const asked = messages.findIndex(({ role }) => role === 'user');
  const reply = messages.find(({ role }, at) => role === 'assistant' && at > asked);
  return redactor.digest(
    `${user}\n${openingOf(messages)}\n${reply && gistOf(reply)}\n${reply?.tool_calls?.map(({ id }) => id).join() ?? ''}`,
  );
}

/** Images, audio and files cannot be redacted, so only their type is stored. A model's reasoning is no part of its answer. */
function withoutMedia({ role, content, refusal, tool_calls, tool_call_id, name }: Message): Message {
  const parts = Array.isArray(content) ? content.map((part) => (isMedia(part) ? { type: part.type } : part)) : content;
  return {
    role,
    content: parts,
    ...(refusal && { refusal }),
    ...(tool_calls?.length && { tool_calls }),
    ...(tool_call_id !== undefined && { tool_call_id }),
    // On a user's message it names the person.
    ...(role !== 'user' && name !== undefined && { name }),
  };
}
