import { isInstruction, type Message } from './message.ts';
import type { Fault, Usage } from './reply.ts';
import type { Arm } from './route.ts';

export const MAX_MESSAGES = 5000;

/** What one request, span or import added to a conversation. */
export interface Part {
  /** Makes storing it twice harmless. */
  id: string;
  at: number;
  /** How many of the conversation's messages are its own. */
  count: number;
  /** The turns before it were held by the provider, and not sent. */
  continues?: boolean;
  /** Its messages could not be read or redacted, or later ones found the conversation full. */
  textLost?: boolean;
}

/** Real traffic, however it came in: redacted, and stored once. */
export interface Conversation {
  suite: string;
  id: string;
  source: 'gateway' | 'otlp' | 'json';
  /** As the app sent them, without the release's prompt, and with the replies. */
  messages: Message[];
  parts: Part[];
  /** The other fields of its last request that shape an answer, such as `tools` and `temperature`. */
  params: Record<string, unknown>;
  /** It will not go on, so it need not settle before it is judged. */
  complete?: boolean;
  /** The provider ran tools of its own, which a replay cannot. */
  hostedTools?: boolean;
  category?: string;
  /** Its category is the judge's, and not the app's. */
  classified?: boolean;
  /** A keyed hash of the user's id, to delete by. */
  user?: string;
  traceId?: string;
  model?: string;
  releaseId?: string;
  arm?: Arm;
  /** The rollout whose canary gave the conversation its arm. */
  rolloutId?: string;
  /** The first way in which the conversation's arm failed to answer. */
  fault?: Fault;
  usage?: Usage;
  /** Of all its requests together. */
  latencyMs?: number;
  /** When it was last heard from. */
  at: number;
}

/** What is missing may be its worst answer, so such a conversation never passes. */
export function hasLostText({ parts }: Conversation): boolean {
  return parts.some(({ textLost }) => textLost);
}

/** One spelling for a category, whatever its letter case and separators. */
export function plainCategory(name: string): string {
  return name
    .normalize()
    .trim()
    .toLowerCase()
    .replace(/[\s_-]+/g, '_');
}

/** A user's turn: what the model was sent, and its whole answer, tool calls and results included. */
export interface Turn {
  history: Message[];
  answer: Message[];
}

export function turnsOf(messages: Message[]): Turn[] {
  const turns: Turn[] = [];
  let asked = false;
  let open: Turn | undefined;
  for (const [at, message] of messages.entries()) {
    asked ||= message.role === 'user';
    if (message.role === 'user') open = undefined;
    else if (open && !message.replaces) open.answer.push(message);
    else if (message.role === 'assistant' && asked) {
      let history: Message[] | undefined;
      open = {
        // Made when asked for, since the histories of all turns together grow with the square of their number.
        get history() {
          history ??= asSent(messages.slice(0, at));
          return history;
        },
        answer: [message],
      };
      turns.push(open);
    }
  }
  return turns;
}

/** An app may rewrite its system message for each turn. Only the latest was sent, and it came first. */
function asSent(history: Message[]): Message[] {
  if (!history.some(({ replaces }) => replaces)) return history;
  const rest = history.slice(leadingInstructions(history).length).filter(({ replaces }) => !replaces);
  return [...currentInstructions(history).map(({ replaces: _replaces, ...message }) => message), ...rest];
}

export function leadingInstructions(messages: Message[]): Message[] {
  const first = messages.findIndex((message) => !isInstruction(message));
  return first < 0 ? messages : messages.slice(0, first);
}

export function currentInstructions(messages: Message[]): Message[] {
  const end = messages.findLastIndex(({ replaces }) => replaces) + 1;
  if (end === 0) return leadingInstructions(messages);
  return messages.slice(messages.slice(0, end).findLastIndex(({ replaces }) => !replaces) + 1, end);
}
