import type { Fault } from '../../models/reply.ts';
import type { Arm } from '../../models/route.ts';
import { exactTest } from '../statistics/tables.ts';

// Tests that need no judge, and so can be read every few seconds.

/** The short one sees a sudden break that the long one would dilute, and the long one sees enough at low traffic. */
export const WINDOWS_MS = [2 * 60_000, 15 * 60_000, 3 * 3_600_000];

/** They are read some hundred thousand times in a canary. */
const CHANCE = 1e-7;

/** Anything smaller is left to the judged tests, where these faults count too. */
const LEAST = { share: 0.1, slowShare: 0.5, slowerMs: 500 };

const QUIET_MS = 60_000;

export interface Served {
  beganAt: number;
  at: number;
  fault: Fault | null;
  /** For a request. */
  latencyMs: number | null;
}

export interface Breach {
  topic: 'errors' | 'answers' | 'latency';
  message: string;
}

const isError = ({ fault }: Served): boolean => fault === 'error' || fault === 'rejected';

/** After a switch the baseline has no traffic, so with `before` its last conversations stand for every window. */
export function breachOf(
  arms: Record<Arm, Served[]>,
  now: number,
  { slowerBy, before }: { slowerBy: number; before: boolean },
): Breach | undefined {
  for (const window of WINDOWS_MS) {
    const recent = (served: Served[]): Served[] => served.filter(({ at }) => at >= now - window);
    const [baseline, candidate] = [before ? arms.baseline : recent(arms.baseline), recent(arms.candidate)];
    const timed = (served: Served[]): Served[] => served.filter((one) => one.latencyMs !== null && !isError(one));
    const usual = median(timed(baseline).map(({ latencyMs }) => latencyMs ?? 0));
    const slow = Math.max(slowerBy * usual, usual + LEAST.slowerMs);

    const errors = excess(baseline, candidate, isError, LEAST.share);
    if (errors) return { topic: 'errors', message: `Requests to the candidate failed in ${errors}.` };
    const unusable = excess(baseline, candidate, (one) => one.fault !== null && !isError(one), LEAST.share);
    if (unusable)
      return {
        topic: 'answers',
        message: `The candidate gave an empty or cut-off reply, or invalid tool arguments, in ${unusable}.`,
      };
    const late = excess(timed(baseline), timed(candidate), ({ latencyMs }) => (latencyMs ?? 0) > slow, LEAST.slowShare);
    if (late)
      return { topic: 'latency', message: `The candidate took over ${Math.round(slow)} ms a request in ${late}.` };
  }
  return undefined;
}

/** An outage that hits both arms raises both counts, and shows nothing here. */
function excess(
  baseline: Served[],
  candidate: Served[],
  isBad: (served: Served) => boolean,
  leastShare: number,
): string | undefined {
  const [was, is] = [baseline.filter(isBad).length, candidate.filter(isBad).length];
  if (!(is / candidate.length >= Math.max(leastShare, (2 * was) / baseline.length))) return undefined;
  const table = {
    baseline: { passed: baseline.length - was, runs: baseline.length },
    candidate: { passed: candidate.length - is, runs: candidate.length },
  };
  return exactTest([table]) < CHANCE
    ? `${is} of ${candidate.length} conversations, against the baseline's ${was} of ${baseline.length}`
    : undefined;
}

/**
 * Whether the candidate should be asked directly: after an error, or a minute with no word of it. At 5% of modest traffic
 * a minute holds one conversation at most, and a candidate that hangs leaves only calls that the app gave up on.
 */
export function needsTrial(latest: Served | undefined, triedAt: number, now: number): boolean {
  if (latest && isError(latest) && latest.at > triedAt - QUIET_MS && now - triedAt >= QUIET_MS / 6) return true;
  return now - Math.max(triedAt, latest?.at ?? 0) >= QUIET_MS;
}

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[Math.floor(values.length / 2)] ?? Infinity;
}
