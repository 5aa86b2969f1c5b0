import type { Conversation } from '../conversation.ts';

/** A stored conversation without some of the calls that were merged into it. Undefined when none is left. */
export function withdraw(stored: Conversation, calls: Conversation[]): Conversation | undefined {
  const byPart = new Map(calls.map((call) => [call.parts[0]?.id, call]));
  const gone = stored.parts.flatMap(({ id }) => byPart.get(id) ?? []);
  const parts = stored.parts.filter(({ id }) => !byPart.has(id));
  if (gone.length === 0) return stored;
  if (parts.length === 0) return undefined;

  const stays = stored.parts.flatMap(({ id, count }) => Array.from({ length: count }, () => !byPart.has(id)));
  const less = (total: number, read: (call: Conversation) => number | undefined): number =>
    gone.reduce((rest, call) => rest - (read(call) ?? 0), total);
  const { usage, latencyMs, fault } = stored;
  return {
    ...stored,
    messages: stored.messages.filter((_, at) => stays[at]),
    parts,
    fault: gone.some((call) => call.fault === fault) ? undefined : fault,
    usage: usage && {
      input: less(usage.input, (call) => call.usage?.input),
      output: less(usage.output, (call) => call.usage?.output),
    },
    latencyMs: latencyMs && less(latencyMs, (call) => call.latencyMs),
    at: parts.reduce((latest, { at }) => Math.max(latest, at), 0),
  };
}
