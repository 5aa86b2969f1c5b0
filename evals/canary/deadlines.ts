import type { Step } from '../../rollout/state.ts';
import type { HedgeDeadlines } from '../../traffic/route.ts';
import type { Gate } from '../gates/gate.ts';
import type { ShadowFigures } from '../shadow/figures.ts';
import { quantile } from '../statistics/quantile.ts';
import type { SuiteReport } from '../suite/report.ts';

/** Any provider has a slow second now and then, and an app that waits three still has time for the baseline. */
const LEAST_MS = 2000;
const TAIL = 0.99;
/** How far past what its approvers saw a candidate may go. A mean lies further below the tail than a 95th percentile. */
const ROOM = { p95: 3, mean: 5 };
/** Every gateway reloads its routes when a deadline changes. */
const WORTH_A_CHANGE = 0.1;

/** The slowest call of each kind in one of the baseline's conversations, so that many short calls cannot hide the long one. */
export interface SlowestCalls {
  slowestWholeMs: number | null;
  slowestFirstTokenMs: number | null;
}

/** When the gateway asks the baseline as well. A candidate that is slow by design, and was approved so, has its time. */
export function deadlinesFrom(
  baseline: SlowestCalls[],
  ratio: number,
  evidence: { step: Step; gate: Gate }[],
): HedgeDeadlines {
  const approvedMs = Math.max(0, ...evidence.map(allowedBy));
  const of = (kind: keyof SlowestCalls): number => {
    const sorted = baseline.flatMap((one) => one[kind] ?? []).sort((a, b) => a - b);
    return Math.round(Math.max(LEAST_MS, ratio * (quantile(sorted, TAIL) ?? 0), approvedMs));
  };
  return { streamed: of('slowestFirstTokenMs'), whole: of('slowestWholeMs') };
}

/** A step that could not be measured has no figures. */
function allowedBy({ step, gate }: { step: Step; gate: Gate }): number {
  if (step === 'suite') return ROOM.p95 * ((gate as Partial<SuiteReport>).releases?.candidate.latencyMs?.p95 ?? 0);
  return step === 'shadow' ? ROOM.mean * ((gate as Partial<ShadowFigures>).latencyMs?.candidate ?? 0) : 0;
}

export function deadlinesDiffer(from: HedgeDeadlines, to: HedgeDeadlines): boolean {
  return (['streamed', 'whole'] as const).some((kind) => Math.abs(to[kind] / from[kind] - 1) > WORTH_A_CHANGE);
}
