import { isDeepStrictEqual } from 'node:util';
import { cooperativeMap } from '../../../util/cooperative-map.ts';
import type { SuiteIntake } from '../../intake.ts';
import { MAX_EVENTS, MAX_SPANS } from '../limits.ts';
import type { TraceSpan } from '../span.ts';
import { resolveLabels, type Trace } from '../trace.ts';
import { mergeSpan } from './incoming-spans.ts';
import { type PlacedCapture, placementsOf, type SpanPlacement } from './placements.ts';
import type { IngestProblem } from './problems.ts';
import { redactSpan } from './redact-span.ts';

/** A span as it is stored until the rest of its trace arrives. */
export interface HeldSpan {
  span: TraceSpan;
  suite?: string;
  /** The conversation that the span's call was stored in. */
  conversationId?: string;
}

/** The changes to store after some spans of one trace have arrived. */
export interface TraceUpdate {
  rows: HeldSpan[];
  /** Stored calls to remove, because they read differently now that more of the trace is known. */
  withdrawn: PlacedCapture[];
  added: PlacedCapture[];
  problems: IngestProblem[];
  /** Changes to the count of calls with no content: 1 when one is found, and -1 if its content arrives after all. */
  contentless: { suite: string; count: number }[];
}

/**
 * A call is stored as soon as it has content, since its ancestors may never arrive. If they do, and change how it
 * reads, the trace's calls are withdrawn and added again. So the result does not depend on the order of arrival.
 */
export async function updateTrace(
  held: TraceSpan[],
  arrivals: TraceSpan[],
  suites: Map<string, SuiteIntake>,
): Promise<TraceUpdate> {
  const known: Trace = new Map(held.map((span) => [span.id, span]));
  const trace = new Map(known);
  const problems: IngestProblem[] = [];
  for (const arrival of arrivals) {
    const span = mergeSpan(known.get(arrival.id), arrival);
    if (span.events.length > MAX_EVENTS || (!known.has(span.id) && trace.size >= MAX_SPANS))
      problems.push('trace_full');
    else trace.set(span.id, span);
  }
  await redactTrace(trace, suites);

  const [before, after] = [placementsOf(known, suites), placementsOf(trace, suites)];
  const callsOf = (placements: Map<string, SpanPlacement>): PlacedCapture[] =>
    [...placements.values()].flatMap(({ call }) => call ?? []);
  const callsChanged = [...before].some(([id, { call }]) => call && !isDeepStrictEqual(call, after.get(id)?.call));
  const rooted = [...after].every(([id, placement]) => placement.rooted || !trace.get(id)?.call);
  const arrivedIds = new Set(arrivals.map(({ id }) => id));
  const update: TraceUpdate = {
    rows: [],
    withdrawn: callsChanged ? callsOf(before) : [],
    added: [],
    problems,
    contentless: [],
  };

  for (const [id, span] of trace) {
    const [previous, current] = [before.get(id), after.get(id)];
    const { suite, call, problem } = current ?? {};
    if (call && (callsChanged || !previous?.call)) update.added.push(call);
    if (problem && (arrivedIds.has(id) || (problem === 'no_suite' && previous?.problem !== problem)))
      update.problems.push(problem);
    if (previous?.contentless && previous.suite) update.contentless.push({ suite: previous.suite, count: -1 });
    if (current?.contentless && suite) update.contentless.push({ suite, count: 1 });

    // Drop a span's text once it cannot be needed again. A call that is built from log events keeps it, since nothing
    // marks the last event.
    const done =
      rooted && (problem === 'no_suite' || (call && span.call?.reading.input?.length && span.call.reading.output));
    const kept = done ? { ...span, call: undefined, events: [], done: true } : span;
    if (
      kept !== known.get(id) ||
      suite !== previous?.suite ||
      (callsChanged && previous?.call) ||
      (call && !previous?.call)
    )
      update.rows.push({ span: kept, suite, conversationId: call?.conversation });
  }
  return update;
}

async function redactTrace(trace: Trace, suites: Map<string, SuiteIntake>): Promise<void> {
  const all = [...suites.values()];
  await cooperativeMap(resolveLabels(trace), async ([span, { labels }]) => {
    trace.set(span.id, await redactSpan(span, suites.get(labels.suite ?? ''), all));
  });
}
