import { hash } from 'node:crypto';
import { hasMedia } from '../../providers/message.ts';
import { costOf, type Price } from '../../providers/price.ts';
import type { Fault } from '../../providers/reply.ts';
import type { Call } from '../../traffic/call.ts';
import { type Conversation, totalLatency } from '../../traffic/conversation.ts';
import type { Arm } from '../../traffic/route.ts';
import { turnsOf } from '../../traffic/turns.ts';
import { reportedOrEstimatedUsage } from '../../traffic/usage.ts';
import type { CallOutcome, ConversationFigures } from './observation.ts';

/** One arm's part in a conversation. */
export interface ArmCalls {
  /** The conversation's. */
  id: string;
  all: Call[];
  /** Those that the judge can be shown. */
  readable: Call[];
  /** Its calls by turn, without side calls. */
  turns: Call[][];
  /** How a call failed to answer. An outage is no measure of an answer, so errors are compared apart. */
  fault: Fault | undefined;
  errored: boolean;
}

const isAboutAnswer = (fault: Fault | undefined): boolean => !!fault && fault !== 'error' && fault !== 'timeout';

export const failedToAnswer = ({ fault }: Call): boolean => isAboutAnswer(fault);

/** Why the judge cannot be shown a call, if it cannot. */
export function unreadableReason({ fault, ending, request, reply, textLost }: Call): CallOutcome | undefined {
  if (fault) return fault === 'error' || fault === 'timeout' ? fault : undefined;
  if (ending === 'abandoned' && !reply && !textLost) return 'abandoned';
  if (textLost) return 'text_lost';
  // Media is not stored, and a grade without it would pass any answer about it.
  return request.messages.some(hasMedia) || (reply && hasMedia(reply)) ? 'media' : undefined;
}

/** A conversation may have begun before the canary or on the other arm, and only an arm's own calls count for it. */
export function callsOfArm({ id, calls, fault }: Conversation, rolloutId: string, arm: Arm): ArmCalls {
  const isOwn = (call: Call): boolean => call.rolloutId === rolloutId && call.arm === arm;
  const all = calls.filter(isOwn);
  // A conversation that is full takes the fault of a call that it had no room for.
  const faults = calls.some((call) => call.fault) ? all.map((call) => call.fault) : [fault];
  return {
    id,
    all,
    readable: all.filter((call) => !unreadableReason(call)),
    turns: turnsOf(calls)
      .map(({ kind, calls: own }) => (kind === 'side' ? [] : own.filter(isOwn)))
      .filter(({ length }) => length > 0),
    fault: faults.find(isAboutAnswer),
    errored: faults.includes('error'),
  };
}

/** At random, and the same on a retry. */
export function pickAtRandom<T>(items: T[], seed: string): T | undefined {
  return items[hash('sha256', seed, 'buffer').readUInt32BE() % items.length];
}

const isLate = ({ late, fault }: Call): boolean => !!late || fault === 'timeout';

/** Providers charge about this much more for output. */
const OUTPUT_WEIGHT = 4;

/** All that needs no judge. `judged` is what became of the calls that it could be shown. */
export function measureCalls(
  { id, all, turns }: ArmCalls,
  judged: CallOutcome,
  price: Price | undefined,
): ConversationFigures {
  const usage = reportedOrEstimatedUsage(all);
  const most = (times: (number | undefined)[]): number | undefined =>
    times.reduce((max, ms) => (ms === undefined ? max : Math.max(max ?? 0, ms)), undefined);
  const [latencyMs, drawn] = [totalLatency(all), pickAtRandom(all, id)];
  const figures: ConversationFigures = {
    turns: turns.length,
    abandoned: Number(all.some(({ ending }) => ending === 'abandoned')),
    late: Number(all.some(isLate)),
    callErred: drawn && Number(drawn.fault === 'error'),
    callAbandoned: drawn && Number(drawn.ending === 'abandoned'),
    callLate: drawn && Number(isLate(drawn)),
    turnMs: pickAtRandom(turns.map(totalLatency), id),
    streamFirstTokenMs: pickAtRandom(
      all.flatMap(({ firstTokenMs }) => firstTokenMs ?? []),
      id,
    ),
    latencyMs: latencyMs === undefined || all.length === 0 ? undefined : latencyMs / all.length,
    slowestTurnMs: most(turns.map(totalLatency)),
    firstTokenMs: most(all.map(({ firstTokenMs }) => firstTokenMs)),
    costUsd: costOf(usage, price) ?? undefined,
    tokens: usage.input + OUTPUT_WEIGHT * usage.output,
    estimated: Number(usage.estimated),
  };
  for (const call of all) {
    const name = `calls:${unreadableReason(call) ?? judged}` as const;
    figures[name] = (figures[name] ?? 0) + 1;
  }
  return figures;
}
