import { z } from 'zod';
import type { Message } from '../providers/message.ts';
import type { Fault, Reply, Usage } from '../providers/reply.ts';
import type { ModelApi } from '../providers/wires/apply.ts';
import type { ModelRequest } from '../providers/wires/wire.ts';
import type { Arm } from './route-schemas.ts';

/** `abandoned`: the app left before the reply had ended. `unanswered`: an imported record stops before the reply. */
export const CallEnding = z
  .enum(['answered', 'refused', 'cut_off', 'blocked', 'error', 'abandoned', 'unanswered'])
  .meta({ id: 'CallEnding' });
export type CallEnding = z.infer<typeof CallEnding>;

/** All that is known of a call besides its text. */
export interface CallFacts {
  /** The same for a call that is delivered twice. See `orderedId` for those that have a known order. */
  id: string;
  /** When it ended. */
  at: number;
  source: 'gateway' | 'otlp' | 'json';
  api: ModelApi;
  streamed?: boolean;
  ending: CallEnding;
  /** How its arm failed to answer. */
  fault?: Fault;
  /** The candidate failed or was too slow, and the reply is the baseline's. */
  covered?: boolean;
  model?: string;
  releaseId?: string;
  arm?: Arm;
  /** The rollout whose canary gave it its arm. */
  rolloutId?: string;
  usage?: Usage;
  latencyMs?: number;
  firstTokenMs?: number;
  /** In a canary, on either arm: no answer had begun by the time at which the gateway gives up on a candidate. */
  late?: boolean;
  category?: string;
  /** A keyed hash of the user's id, to delete by. */
  user?: string;
  traceId?: string;
  /** It came with the rest of its conversation, which will not go on. */
  complete?: boolean;
  /** Its history goes on from this earlier reply, which the provider held. */
  previous?: string;
  /** The ids by which a later call can name its reply. */
  replyIds?: string[];
  /** The provider ran tools of its own, which a replay cannot. */
  hostedTools?: boolean;
  /** How many replies it asked for, if several. Only the first is stored. */
  choices?: number;
  /** Its text could not be read or redacted. */
  textLost?: boolean;
  /** The name of the suite's prompt that it used. Null if the suite has prompts, and it used none of them. */
  prompt?: string | null;
  /** The tools that were called in its history or its reply. */
  called?: string[];
}

/** One request as the app sent it, and the reply that the app was given. Both are redacted. */
export interface Call extends CallFacts {
  request: ModelRequest;
  reply?: Message;
  /** Some of its history was never seen, since only the provider holds it. */
  missingHistory?: boolean;
}

export type AnsweredCall = Call & { reply: Message };

export function isAnswered(call: Call): call is AnsweredCall {
  return call.reply !== undefined;
}

export function endingOf(reply: Pick<Reply, 'message' | 'fault' | 'blocked'> | undefined): CallEnding {
  if (!reply) return 'error';
  if (reply.blocked) return 'blocked';
  if (reply.fault === 'cut_off') return 'cut_off';
  const { refusal, content } = reply.message;
  return refusal || (Array.isArray(content) && content.some(({ type }) => type === 'refusal')) ? 'refused' : 'answered';
}

/** Calls with one origin, such as a gateway's process or an import, keep this order whatever their clock said. */
export function orderedId(origin: string, position: number): string {
  return `${origin}.${position.toString(36).padStart(7, '0')}`;
}

const originOf = (id: string): string => id.split('.', 1)[0] ?? id;

const byId = (a: CallFacts, b: CallFacts): number => (a.id < b.id ? -1 : 1);

/** By time, except that a clock which steps back does not put a call before an earlier one from its origin. */
export function sortCalls<T extends CallFacts>(calls: T[]): T[] {
  const latest = new Map<string, number>();
  return calls
    .toSorted(byId)
    .map((call) => {
      const at = Math.max(call.at, latest.get(originOf(call.id)) ?? -Infinity);
      latest.set(originOf(call.id), at);
      return { call, at };
    })
    .sort((a, b) => a.at - b.at)
    .map(({ call }) => call);
}
