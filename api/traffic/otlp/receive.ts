import { groupBy } from '../../../evals/gates/gate.ts';
import type { Conversation } from '../../../models/conversation.ts';
import { mergeAll } from '../../../models/merge.ts';
import { MAX_CALLS, TooLarge } from '../../../models/otlp/limits.ts';
import type { Received } from '../../../models/otlp/request.ts';
import { withdraw } from '../../../models/otlp/withdraw.ts';
import { keyOf } from '../../../store/conversations.ts';
import type { Database } from '../../../store/database.ts';
import { saveSignals } from '../../../store/signals.ts';
import { reviseConversations, saveSpans, withSpans } from '../../../store/spans.ts';
import { countLosses, type Loss } from '../../../store/traffic.ts';
import { intakes } from '../ingest.ts';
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
    const [withdrawn, added] = [all((update) => update.withdrawn), all((update) => update.added)];

    await reviseConversations(tx, [...withdrawn, ...added], (stored) => revised(stored, withdrawn, added));
    await saveSpans(
      tx,
      all(({ rows }) => rows),
    );
    await countLosses(tx, lossesIn(updates));
    return [...problems, ...all((update) => update.problems)];
  });
}

function revised(stored: Conversation[], withdrawn: Conversation[], added: Conversation[]): Conversation[] {
  const leaving = groupBy(withdrawn, keyOf);
  const rest = stored.flatMap((conversation) => withdraw(conversation, leaving.get(keyOf(conversation)) ?? []) ?? []);
  const inOrder = added.toSorted((a, b) => a.at - b.at || a.messages.length - b.messages.length);
  const views = [...groupBy([...rest, ...inOrder], keyOf).values()];
  if (views.some(({ length }) => length > MAX_CALLS))
    throw new TooLarge(`${MAX_CALLS} model calls of one conversation`);
  return views.map(mergeAll);
}

function lossesIn(updates: Update[]): Loss[] {
  const counts = new Map<string, number>();
  for (const { suite, count } of updates.flatMap(({ contentless }) => contentless))
    counts.set(suite, (counts.get(suite) ?? 0) + count);
  return [...counts].flatMap(([suite, count]): Loss[] => (count === 0 ? [] : [{ suite, reason: 'no_content', count }]));
}
