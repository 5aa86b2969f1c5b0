import { isDeepStrictEqual } from 'node:util';
import { MAX_EVENTS, MAX_SPANS } from '../../../models/otlp/limits.ts';
import type { Span } from '../../../models/otlp/span.ts';
import { lineagesOf, type Trace } from '../../../models/otlp/trace.ts';
import type { SpanRow } from '../../../store/spans.ts';
import type { Intake } from '../ingest.ts';
import { mapYielding } from '../yielding.ts';
import { combine } from './arrivals.ts';
import { type PlacedCapture, type Placement, placementsOf } from './placements.ts';
import type { Problem } from './problems.ts';
import { redactSpan } from './redact.ts';

/** What the arrival of some spans changes. */
export interface Update {
  rows: SpanRow[];
  /** Calls as they were stored, when less of their trace was known. */
  withdrawn: PlacedCapture[];
  added: PlacedCapture[];
  problems: Problem[];
  /** A call counts 1 when it is found to have no content, and -1 if its content comes after all. */
  contentless: { suite: string; count: number }[];
}

/**
 * A call is stored as soon as it has content, since its ancestors may never come. If they do and it then reads
 * differently, the trace's calls are withdrawn and added again, so the order of arrival leaves no mark.
 */
export async function updateTrace(held: Span[], arrivals: Span[], suites: Map<string, Intake>): Promise<Update> {
  const known: Trace = new Map(held.map((span) => [span.id, span]));
  const trace = new Map(known);
  const problems: Problem[] = [];
  for (const arrival of arrivals) {
    const span = combine(known.get(arrival.id), arrival);
    if (span.events.length > MAX_EVENTS || (!known.has(span.id) && trace.size >= MAX_SPANS))
      problems.push('trace_full');
    else trace.set(span.id, span);
  }
  await redactTrace(trace, suites);

  const [before, after] = [placementsOf(known, suites), placementsOf(trace, suites)];
  const callsOf = (placements: Map<string, Placement>): PlacedCapture[] =>
    [...placements.values()].flatMap(({ call }) => call ?? []);
  const moved = [...before].some(([id, { call }]) => call && !isDeepStrictEqual(call, after.get(id)?.call));
  const rooted = [...after].every(([id, placement]) => placement.rooted || !trace.get(id)?.call);
  const sent = new Set(arrivals.map(({ id }) => id));
  const update: Update = {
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

async function redactTrace(trace: Trace, suites: Map<string, Intake>): Promise<void> {
  const all = [...suites.values()];
  await mapYielding(lineagesOf(trace), async ([span, { labels }]) => {
    trace.set(span.id, await redactSpan(span, suites.get(labels.suite ?? ''), all));
  });
}
