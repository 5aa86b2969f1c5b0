import type { Fault } from '../providers/reply.ts';
import { faultOf } from '../providers/wires/index.ts';
import type { Assignment } from '../traffic/route.ts';
import { type ForwardContext, ReleaseAttempt } from './attempt.ts';
import type { UpstreamCall } from './upstream.ts';

export interface ForwardResult {
  /** The call whose reply the app gets. */
  upstream: UpstreamCall;
  answeredBy: Assignment;
  /** Why the baseline was asked in the candidate's place. */
  fault?: Fault;
  /** Whether the assigned release rejected the request, even if the baseline then answered it. */
  rejected: boolean;
}

/**
 * Calls the candidate, and falls back to the baseline if that fails. After `hedgeInMs` with no answer it calls the
 * baseline too, and the first to begin an answer wins. So a request that is slow on every model is never cut off.
 */
export async function forwardWithFallback(
  context: ForwardContext,
  arms: { candidate: Assignment; baseline: Assignment },
  hedgeInMs: number | undefined,
): Promise<ForwardResult> {
  let hedge: ReleaseAttempt | undefined;
  const candidate = new ReleaseAttempt(context, arms.candidate, {
    holdUntil: hedgeInMs === undefined ? 'firstEvent' : 'firstToken',
    onAnswer: () => hedge?.cancel(),
  });
  const startHedge = (): void => {
    if (candidate.answered) return;
    hedge = new ReleaseAttempt(context, arms.baseline, { holdUntil: 'firstToken', onAnswer: () => candidate.cancel() });
    // Nothing awaits a hedge that loses, and an unhandled rejection would end the process.
    hedge.ended.catch(() => {});
  };
  const timer = hedgeInMs === undefined ? undefined : setTimeout(startHedge, hedgeInMs);
  const upstream = await candidate.ended.finally(() => clearTimeout(timer));
  if (candidate.answered || upstream.abandoned) return { upstream, answeredBy: arms.candidate, rejected: false };

  const fault = candidate.cancelled ? 'timeout' : faultOf(upstream, undefined);
  return {
    upstream: await (hedge ?? new ReleaseAttempt(context, arms.baseline)).ended,
    answeredBy: arms.baseline,
    fault,
    rejected: upstream.rejected,
  };
}
