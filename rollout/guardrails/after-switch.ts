import binomialCdf from '@stdlib/stats-base-dists-binomial-cdf';
import { type Breach, exceededLatencyLimit } from './breaches.ts';

// After a switch the baseline has no traffic, so its figures are old. A slow hour at the provider, or longer requests from
// the app, would look like a slow release. So slowness counts only when probes of both releases, sent now, confirm it.

const KEEP_PROBES_MS = 30 * 60_000;
/** Slowness that this many probes have not confirmed may last all day, so further probes are spaced out. */
const BACKOFF = { afterProbes: 60, everyMs: 30_000 };
/** These are looser than the level for traffic, because probes only confirm a breach that traffic has already shown. */
const ALPHA = { slower: 1e-5, inTime: 0.01 };
/** If one call in four hangs, the app gives up on most conversations. */
const CALLS_PER_CONVERSATION = 4;

/** How many milliseconds each release took to answer the same probe. Infinity if it failed. */
export interface ProbePair {
  at: number;
  baseline: number;
  candidate: number;
}

export function recentProbes(pairs: ProbePair[], now: number): ProbePair[] {
  return pairs.filter(({ at }) => now - at < KEEP_PROBES_MS);
}

export function isProbeDue(breach: Breach, pairs: ProbePair[], now: number): boolean {
  const last = pairs.at(-1)?.at ?? 0;
  return !isAboutSpeed(breach) || pairs.length < BACKOFF.afterProbes || now - last >= BACKOFF.everyMs;
}

/** Whether the baseline would do better now. For errors and bad answers, it is enough that the baseline answers. */
export function probesConfirm(breach: Breach, pairs: ProbePair[], slowerBy: number): boolean {
  if (!isAboutSpeed(breach)) return true;
  const times = { baseline: pairs.map(({ baseline }) => baseline), candidate: pairs.map(({ candidate }) => candidate) };
  if (exceededLatencyLimit(times, slowerBy, ALPHA.slower)) return true;
  if (!breach.gaveUp) return false;
  // A release may hang on the app's requests and not on probes. Then it is enough that the baseline answers its probes
  // within the time that the app waits.
  const { share, afterMs } = breach.gaveUp;
  const missed = times.baseline.filter((ms) => ms >= afterMs).length;
  return binomialCdf(missed, pairs.length, share / CALLS_PER_CONVERSATION) < ALPHA.inTime;
}

function isAboutSpeed({ topic }: Breach): boolean {
  return topic === 'latency' || topic === 'abandoned';
}
