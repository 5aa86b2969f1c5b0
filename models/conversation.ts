import type { Message } from './message.ts';
import type { Fault, Usage } from './reply.ts';
import type { Arm } from './route.ts';

/** Real traffic, as it is stored: redacted, and once per conversation. */
export interface Conversation {
  suite: string;
  id: string;
  /** As the app sent them, without the release's prompt, followed by the last reply. */
  messages: Message[];
  /** The request's other fields that shape an answer, such as `tools` and `temperature`. */
  params: Record<string, unknown>;
  category?: string;
  model?: string;
  releaseId?: string;
  arm?: Arm;
  /** The rollout whose canary gave the conversation its arm. */
  rolloutId?: string;
  /** The first way in which the conversation's arm failed to answer. */
  fault?: Fault;
  usage?: Usage;
  latencyMs?: number;
  at: number;
}

/** A user's turn: everything up to it, and the assistant's whole answer, tool calls and results included. */
export interface Turn {
  history: Message[];
  answer: Message[];
}

export function turnsOf(messages: Message[]): Turn[] {
  const turns: Turn[] = [];
  let open: Turn | undefined;
  for (const [at, message] of messages.entries()) {
    if (message.role === 'user') open = undefined;
    else if (open) open.answer.push(message);
    else if (message.role === 'assistant' && messages.slice(0, at).some(({ role }) => role === 'user')) {
      open = { history: messages.slice(0, at), answer: [message] };
      turns.push(open);
    }
  }
  return turns;
}
