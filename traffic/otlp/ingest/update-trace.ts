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

/** What the arrival of some spans changes. */
export interface TraceUpdate {
  rows: HeldSpan[];
  /** Calls as they were stored, when less of their trace was known. */
  withdrawn: PlacedCapture[];
  added: PlacedCapture[];
  problems: IngestProblem[];
  /** A call counts 1 when it is found to have no content, and -1 if its content comes after all. */
  contentless: { suite: string; count: number }[];
}

/**
 * A call is stored as soon as it has content, since its ancestors may never come. If they do and it then reads
 * differently, the trace's calls are withdrawn and added again, so the order of arrival leaves no mark.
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
  const moved = [...before].some(([id, { call }]) => call && !isDeepStrictEqual(call, after.get(id)?.call));
  const rooted = [...after].every(([id, placement]) => placement.rooted || !trace.get(id)?.call);
  const sent = new Set(arrivals.map(({ id }) => id));
  const update: TraceUpdate = {
    rows: [],
    withdrawn: moved ? callsOf(before) : [],
    added: [],
    problems,
    contentless: [],
  };

  for (const [id, span] of trace) {
    const [was, now] = [before.get(id), after.get(id)];
    const { suite, call, problem } = now ?? {};
    if (call && (moved || !was?.call)) update.added.push(call);
    if (problem && (sent.has(id) || (problem === 'no_suite' && was?.problem !== problem)))
      update.problems.push(problem);
    if (was?.contentless && was.suite) update.contentless.push({ suite: was.suite, count: -1 });
    if (now?.contentless && suite) update.contentless.push({ suite, count: 1 });

    // Text is held only while it may be needed again. Nothing marks the last of a call's log events.
    const done =
      rooted && (problem === 'no_suite' || (call && span.call?.reading.input?.length && span.call.reading.output));
    const kept = done ? { ...span, call: undefined, events: [], done: true } : span;
    if (kept !== known.get(id) || suite !== was?.suite || (moved && was?.call) || (call && !was?.call))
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
