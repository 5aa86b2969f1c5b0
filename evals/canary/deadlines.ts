import type { HedgeDeadlines } from '../../traffic/route.ts';
import type { StepEvidence } from '../gates/evidence.ts';
import { quantile } from '../statistics/quantile.ts';

/** Any provider is slow for a second now and then. An app that waits three seconds still has time for the baseline. */
const MIN_DEADLINE_MS = 2000;
const TAIL_QUANTILE = 0.99;
/**
 * A candidate may take this many times the latency that its approvers saw. A mean gets the larger factor, since it lies
 * further below the tail than a 95th percentile does.
 */
const APPROVED_HEADROOM = { p95: 3, mean: 5 };
/** Smaller relative changes are ignored, because every gateway reloads its routes when a deadline changes. */
const MIN_RELATIVE_CHANGE = 0.1;

/**
 * The slowest call of each kind in one baseline conversation. An average would let many short calls hide a long one.
 */
export interface SlowestCalls {
  slowestWholeMs: number | null;
  slowestFirstTokenMs: number | null;
}

/**
 * How long the gateway waits for the candidate before it also asks the baseline. A candidate that was already slow in
 * the evidence that people approved gets more time.
 */
export function deadlinesFrom(baseline: SlowestCalls[], ratio: number, evidence: StepEvidence[]): HedgeDeadlines {
  const approvedMs = Math.max(0, ...evidence.map(latencyAllowedBy));
  const deadlineFor = (kind: keyof SlowestCalls): number => {
    const sorted = baseline.flatMap((slowest) => slowest[kind] ?? []).sort((a, b) => a - b);
    return Math.round(Math.max(MIN_DEADLINE_MS, ratio * (quantile(sorted, TAIL_QUANTILE) ?? 0), approvedMs));
  };
  return { streamed: deadlineFor('slowestFirstTokenMs'), whole: deadlineFor('slowestWholeMs') };
}

/** The latency that a step's evidence allows. A step that could not be measured has no figures, and allows none. */
function latencyAllowedBy({ step, gate }: StepEvidence): number {
  if (step === 'suite' && 'releases' in gate)
    return APPROVED_HEADROOM.p95 * (gate.releases.candidate.latencyMs?.p95 ?? 0);
  if (step === 'shadow' && 'latencyMs' in gate) return APPROVED_HEADROOM.mean * (gate.latencyMs.candidate ?? 0);
  return 0;
}

export function deadlinesDiffer(from: HedgeDeadlines, to: HedgeDeadlines): boolean {
  return (['streamed', 'whole'] as const).some((kind) => Math.abs(to[kind] / from[kind] - 1) > MIN_RELATIVE_CHANGE);
}
