import type { HedgeDeadlines } from '../../traffic/route.ts';
import type { Gate } from '../gates/result.ts';
import type { Step } from '../gates/step.ts';
import type { ShadowFigures } from '../shadow/figures.ts';
import { quantile } from '../statistics/quantile.ts';
import type { SuiteReport } from '../suite/report.ts';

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
export function deadlinesFrom(
  baseline: SlowestCalls[],
  ratio: number,
  evidence: { step: Step; gate: Gate }[],
): HedgeDeadlines {
  const approvedMs = Math.max(0, ...evidence.map(latencyAllowedBy));
  const deadlineFor = (kind: keyof SlowestCalls): number => {
    const sorted = baseline.flatMap((slowest) => slowest[kind] ?? []).sort((a, b) => a - b);
    return Math.round(Math.max(MIN_DEADLINE_MS, ratio * (quantile(sorted, TAIL_QUANTILE) ?? 0), approvedMs));
  };
  return { streamed: deadlineFor('slowestFirstTokenMs'), whole: deadlineFor('slowestWholeMs') };
}

/** The latency that a step's evidence allows. A step that could not be measured has no figures, and allows none. */
function latencyAllowedBy({ step, gate }: { step: Step; gate: Gate }): number {
  if (step === 'suite')
    return APPROVED_HEADROOM.p95 * ((gate as Partial<SuiteReport>).releases?.candidate.latencyMs?.p95 ?? 0);
  return step === 'shadow' ? APPROVED_HEADROOM.mean * ((gate as Partial<ShadowFigures>).latencyMs?.candidate ?? 0) : 0;
}

export function deadlinesDiffer(from: HedgeDeadlines, to: HedgeDeadlines): boolean {
  return (['streamed', 'whole'] as const).some((kind) => Math.abs(to[kind] / from[kind] - 1) > MIN_RELATIVE_CHANGE);
}
