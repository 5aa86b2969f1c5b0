import { groupBy } from '../../evals/gates/gate.ts';
import type { Seen } from './provider.ts';
import { type Outage, wasDown } from './stack.ts';

/** A result is in flight until it is stored, which a busy machine may take this long to do. */
export const STORED_WITHIN_MS = 2000;
/** The heartbeat timeout, after which Temporal cancels an attempt that it has not heard from. */
const HEARTBEAT_MS = 10_000;

/** Sorts the provider's calls by the result that they are for, and finds those that were paid for twice. */
export function repeatsIn(seen: Seen[], outages: Outage[]) {
  const paid = seen.filter(({ kind }) => kind !== 'live' && kind !== 'trial');
  const results = groupBy(paid, ({ kind, model, conversation, digest }) =>
    kind === 'replay' || kind === 'compare' ? `${model} ${conversation}` : digest,
  );
  const upsets = outages.map((outage) =>
    outage.part === 'temporal' && outage.to - outage.from > HEARTBEAT_MS / 2
      ? { ...outage, to: outage.to + HEARTBEAT_MS }
      : outage,
  );
  const upset = (from: number, to: number) => wasDown(upsets, ['worker', 'postgres', 'temporal'], from, to);
  const found = { inFlight: 0, safe: 0, needless: [] as object[] };

  for (const calls of results.values()) {
    // A replay is complete with its second comparison, or when the candidate rejects it.
    let compared = 0;
    let completeAt: number | undefined;
    const answered = new Map<string, number>();
    for (const call of calls) {
      const before = answered.get(call.digest);
      if (before !== undefined) {
        if (upset(completeAt ?? before, completeAt ? completeAt + STORED_WITHIN_MS : call.at)) found.inFlight++;
        else found.needless.push({ ...call, before, completeAt });
        completeAt = undefined;
      }
      if (call.answeredAt === undefined) continue;
      answered.set(call.digest, call.answeredAt);
      if (call.kind === 'replay') compared = 0;
      const complete = call.kind === 'compare' ? ++compared === 2 : call.kind !== 'replay' || call.fault === 'reject';
      if (complete) completeAt = call.answeredAt;
    }
    if (completeAt && !upset(completeAt, completeAt + STORED_WITHIN_MS)) found.safe++;
  }
  return { calls: paid.length, ...found };
}
