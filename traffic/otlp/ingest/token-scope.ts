import type { TraceSpan } from '../span.ts';

/** `reach` names the suites of the token that sent it. A token that reaches them all leaves it out. */
type Sent = TraceSpan & { reach?: string };

/**
 * A span takes its suite from its ancestors, and one trace can cross several apps. So spans meet only those that came
 * with a token for the same suites. Otherwise one app could claim another's calls, or undo them.
 */
export function withinTokenScope(
  held: Sent[],
  arrivals: TraceSpan[],
  allowed?: string[],
): { held: TraceSpan[]; arrivals: Sent[] } {
  const reach = allowed?.toSorted().join(' ');
  const keyOf = ({ traceId, id }: TraceSpan): string => `${traceId}-${id}`;
  const taken = new Set(held.filter((span) => span.reach !== reach).map(keyOf));
  return {
    held: held.filter((span) => span.reach === reach),
    arrivals: arrivals.filter((span) => !taken.has(keyOf(span))).map((span) => ({ ...span, reach })),
  };
}
