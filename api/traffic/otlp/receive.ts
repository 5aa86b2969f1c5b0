import { groupBy } from '../../../evals/gates/gate.ts';
import type { Received } from '../../../models/otlp/request.ts';
import { moveCalls } from '../../../store/calls.ts';
import type { Database } from '../../../store/database.ts';
import { saveSignals } from '../../../store/signals.ts';
import { saveSpans, withSpans } from '../../../store/spans.ts';
import { countLosses, type Loss } from '../../../store/traffic.ts';
import { type Intake, intakes } from '../ingest.ts';
import { mapYielding } from '../yielding.ts';
import { arrivalsOf } from './arrivals.ts';
import type { Problem } from './problems.ts';
import { withinReach } from './reach.ts';
import { signalsIn } from './signals.ts';
import { type Update, updateTrace } from './update.ts';

/** Stores a request's spans or log records in one transaction, and returns what was wrong with any of them. */
export async function receive(
  db: Database,
  records: Received[],
  suiteHeader?: string,
  allowed?: string[],
): Promise<Problem[]> {
  const suites = await intakes(db, allowed);
  const signals = await signalsIn(records, suites, suiteHeader);
  const { arrivals, problems: ofSpans } = await arrivalsOf(records, suites, suiteHeader);
  await saveSignals(db, signals.found);
  const problems = [...ofSpans, ...signals.problems];
  if (arrivals.length === 0) return problems;

  return withSpans(db, [...new Set(arrivals.map(({ traceId }) => traceId))], async (tx, spans) => {
    const own = withinReach(spans, arrivals, allowed);
    for (let left = own.arrivals.length; left < arrivals.length; left++) problems.push('other_token');
    const traces = groupBy(own.arrivals, ({ traceId }) => traceId);
    const held = groupBy(own.held, ({ traceId }) => traceId);
    const updates = await mapYielding(traces, ([traceId, arrived]) =>
      updateTrace(held.get(traceId) ?? [], arrived, suites),
    );
    const all = <T>(read: (update: Update) => T[]): T[] => updates.flatMap(read);
    const withdrawn = all((update) => update.withdrawn).map(({ suite, conversation, facts }) => ({
      suite,
      id: conversation,
      callId: facts.id,
    }));
    const added = await mapYielding(
      all((update) => update.added).sort((a, b) => a.facts.at - b.facts.at || a.messages.length - b.messages.length),
      (capture) => (suites.get(capture.suite) as Intake).packer.packOrLoseText(capture),
    );

    await moveCalls(tx, withdrawn, added);
    await saveSpans(
      tx,
      all(({ rows }) => rows),
    );
    await countLosses(tx, lossesIn(updates));
    return [...problems, ...all((update) => update.problems)];
  });
}

function lossesIn(updates: Update[]): Loss[] {
  const counts = new Map<string, number>();
  for (const { suite, count } of updates.flatMap(({ contentless }) => contentless))
    counts.set(suite, (counts.get(suite) ?? 0) + count);
  return [...counts].flatMap(([suite, count]): Loss[] => (count === 0 ? [] : [{ suite, reason: 'no_content', count }]));
}
