import type { TraceSpan } from '../span.ts';

/** `reach` lists the suites of the token that sent the span. It is absent if the token is for all suites. */
type ScopedSpan = TraceSpan & { reach?: string };

/**
 * Keeps a token's spans apart from those sent with tokens for other suites. A span takes its suite from its ancestors,
 * and one trace can cross several apps, so otherwise one app could claim or withdraw another's calls.
 */
export function withinTokenScope(
  held: ScopedSpan[],
  arrivals: TraceSpan[],
  allowed?: string[],
): { held: TraceSpan[]; arrivals: ScopedSpan[] } {
  const reach = allowed?.toSorted().join(' ');
  const keyOf = ({ traceId, id }: TraceSpan): string => `${traceId}-${id}`;
  const heldByOthers = new Set(held.filter((span) => span.reach !== reach).map(keyOf));
  return {
    held: held.filter((span) => span.reach === reach),
    arrivals: arrivals.filter((span) => !heldByOthers.has(keyOf(span))).map((span) => ({ ...span, reach })),
  };
}
