import { callOf, hasContent, lineagesOf, type Trace } from '../../../models/otlp/trace.ts';
import type { Capture } from '../../../traffic/packer.ts';
import { attribution, type Intake } from '../ingest.ts';
import type { Problem } from './problems.ts';

export type PlacedCapture = Capture & { conversation: string };

/** Where a span's call belongs, by what is known of its trace. */
export interface Placement {
  suite?: string;
  rooted: boolean;
  call?: PlacedCapture;
  problem?: Problem;
  contentless?: boolean;
}

/** By the span's id. */
export function placementsOf(trace: Trace, suites: Map<string, Intake>): Map<string, Placement> {
  const placements = new Map<string, Placement>();
  const calls = new Map([...trace].map(([id, span]) => [id, callOf(span)]));
  for (const [span, { labels, rooted }] of lineagesOf(trace)) {
    const route = suites.get(labels.suite ?? '')?.route;
    const placement: Placement = { suite: route?.suite, rooted };
    placements.set(span.id, placement);
    // Two libraries can each trace the same call, one inside the other. The outer one counts.
    const parentId = span.parentId ?? '';
    if (!span.call || calls.get(parentId) || trace.get(parentId)?.done) continue;

    const call = calls.get(span.id);
    if (!route) placement.problem = rooted || labels.suite ? 'no_suite' : 'suite_awaited';
    else if (call) {
      const { id: conversation = span.traceId, category, user, releaseId } = labels;
      const facts = { ...call.facts, category, user, ...attribution(route, { ...call.facts, releaseId }) };
      placement.call = { ...call, suite: route.suite, conversation, facts };
      if (facts.textLost) placement.problem = 'text_lost';
    } else {
      const { convention } = span.call;
      // With content switched off, the events still come, with no text in them.
      const blank =
        span.events.length > 0 && !span.events.some(({ input, output }) => hasContent(input) || hasContent(output));
      const awaited = convention === 'genai' && !blank;
      placement.problem = awaited ? 'events_awaited' : convention;
      placement.contentless = true;
    }
  }
  return placements;
}
