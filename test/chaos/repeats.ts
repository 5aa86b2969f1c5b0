import { groupBy } from '../../util/lists.ts';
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
  const left = paid.flatMap(({ leftAt }) => leftAt ?? []);
  // Storing a result takes no Temporal, so its outage is an excuse only where an attempt was seen to be cancelled.
  const unstored = (at: number) =>
    wasDown(outages, ['worker', 'postgres'], at, at + STORED_WITHIN_MS) ||
    (upset(at, at + STORED_WITHIN_MS) && left.some((leftAt) => Math.abs(leftAt - at) < STORED_WITHIN_MS));
  /** Whether a worker was killed later, and the next one went on with the same gate. */
  const resumed = ({ kind, model }: Seen, at: number) =>
    kind === 'replay' &&
    outages.some(
      ({ part, from }) =>
        part === 'worker' && from > at && paid.some((one) => one.kind === kind && one.model === model && one.at > from),
    );
  /** The baseline replays a conversation as each rollout's control, and again whenever a candidate's replay is rejected. */
  const timesWanted = ({ kind, model, conversation }: Seen) => {
    if (kind !== 'replay' || /\d$/.test(model)) return 1;
    const others = paid.filter((one) => one.kind === kind && one.conversation === conversation && one.model !== model);
    return new Set(others.map((one) => one.model)).size + others.filter(({ fault }) => fault === 'reject').length;
  };
  const found = { inFlight: 0, safe: 0, resumed: 0, needless: [] as object[] };

  for (const calls of results.values()) {
    // A replay is complete with its second comparison, or when the candidate rejects it.
    let compared = 0;
    let completeAt: number | undefined;
    const answered = new Map<string, number>();
    const times = new Map<string, number>();
    for (const call of calls) {
      const before = answered.get(call.digest);
      if (before !== undefined && (times.get(call.digest) ?? 0) >= timesWanted(calls[0])) {
        if (completeAt ? unstored(completeAt) : upset(before, call.at)) found.inFlight++;
        else found.needless.push({ ...call, before, completeAt });
        completeAt = undefined;
      }
      if (call.answeredAt === undefined) continue;
      answered.set(call.digest, call.answeredAt);
      times.set(call.digest, (times.get(call.digest) ?? 0) + 1);
      if (call.kind === 'replay') compared = 0;
      const complete = call.kind === 'compare' ? ++compared === 2 : call.kind !== 'replay' || call.fault === 'reject';
      if (complete) completeAt = call.answeredAt;
    }
    if (!completeAt || unstored(completeAt)) continue;
    found.safe++;
    if (resumed(calls[0], completeAt)) found.resumed++;
  }
  return { calls: paid.length, ...found };
}
