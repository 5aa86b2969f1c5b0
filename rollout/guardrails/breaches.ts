import binomialCdf from '@stdlib/stats-base-dists-binomial-cdf';
import { slowLimits } from '../../evals/canary/latency.ts';
import { exactTest } from '../../evals/statistics/contingency-tables.ts';
import { quantile } from '../../evals/statistics/quantile.ts';
import type { Fault } from '../../providers/reply.ts';
import type { Arm } from '../../traffic/route-schemas.ts';

// Tests that need no judge, and so can be read every few seconds.

/** The short one sees a sudden break that the long one would dilute, and the long one sees enough at low traffic. */
export const WINDOWS_MS = [2 * 60_000, 15 * 60_000, 3 * 3_600_000];

/** They are read some hundred thousand times in a canary. */
const CHANCE = 1e-7;

/** Anything smaller is left to the canary's gate, where these faults count too. */
const LEAST_SHARE = 0.1;

const QUIET_MS = 60_000;

/** A conversation, as its summary has it. */
export interface ConversationHealth {
  beganAt: number;
  at: number;
  fault: Fault | null;
  abandoned: boolean;
  late: boolean;
  slowestMs: number | null;
  slowestFirstTokenMs: number | null;
}

export interface Breach {
  topic: 'errors' | 'answers' | 'abandoned' | 'latency';
  message: string;
  /** For `abandoned`: in what share of its conversations, and how long the app typically waited. */
  gaveUp?: { share: number; afterMs: number };
}

type Arms<T> = Record<Arm, T[]>;

const isError = ({ fault }: ConversationHealth): boolean => fault === 'error' || fault === 'rejected';

/** After a switch the baseline has no traffic, so with `before` its last conversations stand for every window. */
export function findBreach(
  all: Arms<ConversationHealth>,
  now: number,
  { slowerBy, before }: { slowerBy: number; before: boolean },
): Breach | undefined {
  const windows = WINDOWS_MS.map((window): Arms<ConversationHealth> => {
    const recent = (served: ConversationHealth[]): ConversationHealth[] =>
      served.filter(({ at }) => at >= now - window);
    return { baseline: before ? all.baseline : recent(all.baseline), candidate: recent(all.candidate) };
  });
  // The plainest first: after a switch, slowness can wait long for trials to bear it out, and must hide nothing meanwhile.
  for (const test of [errors, badAnswers, abandoned, late, slow]) {
    for (const arms of windows) {
      const breach = test(arms, slowerBy);
      if (breach) return breach;
    }
  }
  return undefined;
}

function errors(arms: Arms<ConversationHealth>): Breach | undefined {
  const counts = excess(arms, isError);
  return counts ? { topic: 'errors', message: `Requests to the candidate failed in ${counts}.` } : undefined;
}

function badAnswers(arms: Arms<ConversationHealth>): Breach | undefined {
  const counts = excess(arms, (one) => one.fault !== null && !isError(one));
  const message = `The candidate gave an empty or cut-off reply, or invalid tool arguments, in ${counts}.`;
  return counts ? { topic: 'answers', message } : undefined;
}

function abandoned(arms: Arms<ConversationHealth>): Breach | undefined {
  const counts = excess(arms, (one) => one.abandoned);
  if (!counts) return undefined;
  const waits = arms.candidate.flatMap((one) => (one.abandoned ? (one.slowestMs ?? 0) : [])).sort((a, b) => a - b);
  return {
    topic: 'abandoned',
    message: `The app gave up on the candidate in ${counts}.`,
    gaveUp: { share: waits.length / arms.candidate.length, afterMs: quantile(waits, 0.5) ?? 0 },
  };
}

function late(arms: Arms<ConversationHealth>): Breach | undefined {
  const counts = excess(arms, (one) => one.late);
  const message = `The candidate had not begun an answer by its deadline in ${counts}.`;
  return counts ? { topic: 'latency', message } : undefined;
}

function slow({ baseline, candidate }: Arms<ConversationHealth>, slowerBy: number): Breach | undefined {
  const measures = [
    ['slowestMs', 'for a request'],
    ['slowestFirstTokenMs', 'to its first token'],
  ] as const;
  for (const [measure, words] of measures) {
    const times = (served: ConversationHealth[]): number[] =>
      served.map((one) => one[measure]).filter((ms) => ms !== null);
    const over = exceededLatencyLimit({ baseline: times(baseline), candidate: times(candidate) }, slowerBy, CHANCE);
    if (over) return { topic: 'latency', message: `The candidate took over ${over.ms} ms ${words} in ${over.counts}.` };
  }
  return undefined;
}

/** The first limit that the candidate's times are past, and by more than chance. */
export function exceededLatencyLimit(
  times: Arms<number>,
  slowerBy: number,
  chance: number,
): { ms: number; counts: string } | undefined {
  const all = times.candidate.length;
  for (const { ms, share } of slowLimits(times.baseline, slowerBy)) {
    const counts = excess(times, (one) => one > ms, share, chance);
    if (!counts) continue;
    // A candidate may be slower than the baseline, so it is not enough that the arms differ: it must be past the share.
    const within = times.candidate.filter((one) => one <= ms).length;
    if (binomialCdf(within, all, 1 - share) < chance) return { ms: Math.round(ms), counts };
  }
  return undefined;
}

/** An outage that hits both arms raises both counts, and shows nothing here. */
function excess<T>(
  { baseline, candidate }: Arms<T>,
  isBad: (one: T) => boolean,
  leastShare = LEAST_SHARE,
  chance = CHANCE,
): string | undefined {
  const [was, is] = [baseline.filter(isBad).length, candidate.filter(isBad).length];
  if (!(is / candidate.length >= Math.max(leastShare, (2 * was) / baseline.length))) return undefined;
  const table = {
    baseline: { passed: baseline.length - was, runs: baseline.length },
    candidate: { passed: candidate.length - is, runs: candidate.length },
  };
  return exactTest([table]) < chance
    ? `${is} of ${candidate.length} conversations, against the baseline's ${was} of ${baseline.length}`
    : undefined;
}

/** The first that says how its release is doing. One that the app merely gave up on is no sign of life. */
export function latestInformative<T extends ConversationHealth>(newestFirst: T[]): T | undefined {
  return newestFirst.find((one) => !one.abandoned || one.fault || one.late);
}

/**
 * Whether the candidate should be asked directly: after an error or a late answer, or a minute with no word of it. At 5%
 * of modest traffic a minute holds one conversation at most. `served` is the candidate's, newest first.
 */
export function needsProbe(served: ConversationHealth[], triedAt: number, now: number): boolean {
  const latest = latestInformative(served);
  const troubled = latest && (isError(latest) || latest.late);
  if (troubled && latest.at > triedAt - QUIET_MS && now - triedAt >= QUIET_MS / 6) return true;
  return now - Math.max(triedAt, latest?.at ?? 0) >= QUIET_MS;
}
