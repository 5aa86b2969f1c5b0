import binomialCdf from '@stdlib/stats-base-dists-binomial-cdf';
import { type Breach, exceededLatencyLimit } from './breaches.ts';

// After a switch the baseline's figures are old. A slow hour at the provider, or longer requests from the app, would look
// like a slow release. So slowness counts only when trial requests to both releases, made now, bear it out.

const KEPT_MS = 30 * 60_000;
/** Slowness that this many trials have not borne out may last all day, so later ones are spaced. */
const UNHURRIED = { after: 60, everyMs: 30_000 };
/** Looser than for traffic, since a breach there comes first. */
const CHANCE = { slower: 1e-5, inTime: 0.01 };
/** One call in four that hangs is enough for the app to give up on most conversations. */
const CALLS_IN_A_CONVERSATION = 4;

/** How long each release took over the same trial request. Infinity if it failed. */
export interface ProbePair {
  at: number;
  old: number;
  current: number;
}

export function recentProbes(trials: ProbePair[], now: number): ProbePair[] {
  return trials.filter(({ at }) => now - at < KEPT_MS);
}

export function isProbeDue(breach: Breach, trials: ProbePair[], now: number): boolean {
  const last = trials.at(-1)?.at ?? 0;
  return !isAboutTime(breach) || trials.length < UNHURRIED.after || now - last >= UNHURRIED.everyMs;
}

/** Whether the old release would do better now. For errors and bad answers it is enough that it answers. */
export function probesConfirm(breach: Breach, trials: ProbePair[], slowerBy: number): boolean {
  if (!isAboutTime(breach)) return true;
  const times = { baseline: trials.map(({ old }) => old), candidate: trials.map(({ current }) => current) };
  if (exceededLatencyLimit(times, slowerBy, CHANCE.slower)) return true;
  if (!breach.gaveUp) return false;
  // A release may hang on the app's requests and on no trial. Then the old one must be seen to answer while the app waits.
  const { share, afterMs } = breach.gaveUp;
  const missed = times.baseline.filter((ms) => ms >= afterMs).length;
  return binomialCdf(missed, trials.length, share / CALLS_IN_A_CONVERSATION) < CHANCE.inTime;
}

function isAboutTime({ topic }: Breach): boolean {
  return topic === 'latency' || topic === 'abandoned';
}
