import { isDeepStrictEqual } from 'node:util';
import { type Call, callOf, type Message, textOf } from '../../models/message.ts';

export interface Recorded {
  call: Call;
  /** Undefined when the recording stops before it. */
  result: string | undefined;
}

/** A write on which the candidate and the baseline differ. One that only the baseline made has no `candidate`. */
export interface Write {
  name: string;
  candidate?: unknown;
  baseline?: unknown;
}

/** Ids can repeat within a conversation, so a result is looked for only among those that follow its call. */
export function recordedCalls(messages: Message[]): Recorded[] {
  return messages.flatMap(({ tool_calls }, at) => {
    const results = messages.slice(at + 1, at + 1 + (tool_calls?.length ?? 0)).filter(({ role }) => role === 'tool');
    return (tool_calls ?? []).map((call) => {
      const [result] = results.splice(
        Math.max(
          0,
          results.findIndex(({ tool_call_id }) => tool_call_id === call.id),
        ),
        1,
      );
      return { call: callOf(call), result: result && textOf(result) };
    });
  });
}

/** Takes the first recorded call that is the very same out of the list. */
export function take(unused: Recorded[], call: Call): Recorded | undefined {
  const at = unused.findIndex((recorded) => isDeepStrictEqual(recorded.call, call));
  return at < 0 ? undefined : unused.splice(at, 1)[0];
}

/** Sets each write that only the candidate made beside the baseline's write to the same tool, if there is one. */
export function pairWrites(candidates: Call[], baselines: Call[]): Write[] {
  const left = [...baselines];
  const changed = candidates.map(({ name, arguments: candidate }): Write => {
    const at = left.findIndex((call) => call.name === name);
    return { name, candidate, baseline: at < 0 ? undefined : left.splice(at, 1)[0]?.arguments };
  });
  return [...changed, ...left.map(({ name, arguments: baseline }) => ({ name, baseline }))];
}

/** What the candidate would have done, for an approver. */
export function describeWrite({ name, candidate, baseline }: Write): string {
  const shown = (value: unknown): string => (JSON.stringify(value) ?? 'nothing').replace(/^(.{117}).{4,}$/su, '$1...');
  if (candidate === undefined) return `would have left out ${name} ${shown(baseline)}`;
  if (baseline === undefined) return `would have called ${name} ${shown(candidate)}, which the baseline did not`;
  const [ours, theirs] = [candidate, baseline].map(
    (value): Record<string, unknown> => (typeof value === 'object' ? { ...value } : { input: value }),
  );
  const differing = Object.keys({ ...ours, ...theirs }).filter((key) => !isDeepStrictEqual(ours?.[key], theirs?.[key]));
  return `would have called ${name} with ${differing.map((key) => `${key} ${shown(ours?.[key])}, not ${shown(theirs?.[key])}`).join('; ')}`;
}
