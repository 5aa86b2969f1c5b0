import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Message, parseToolCall, type ToolUse, textOf } from '../../providers/message.ts';
import { type AnsweredCall, isAnswered } from '../../traffic/call.ts';
import type { Conversation } from '../../traffic/conversation.ts';
import { isSameAgent, sinceLastAnswer, type TurnKind, turnsOf } from '../../traffic/turns.ts';

export interface RecordedToolCall {
  call: ToolUse;
  /** Undefined when the recording ends before the tool's result. */
  result: string | undefined;
}

/** A call to a write tool on which the releases differ, with each one's arguments. A release that did not call it has none. */
export const WriteDifference = z.object({
  name: z.string(),
  candidate: z.unknown().optional(),
  baseline: z.unknown().optional(),
});
export type WriteDifference = z.infer<typeof WriteDifference>;

/** One answered call of a turn. */
export interface RecordedStep {
  call: AnsweredCall;
  /** `results` is what the app sent after the reply. `recorded` pairs the reply's tool calls with their results. */
  results: Message[];
  recorded: RecordedToolCall[];
  /** Whether the next step had other instructions or tools. */
  handsOff: boolean;
}

export interface RecordedTurn {
  steps: RecordedStep[];
  /** Counts from 1. If a turn repeats an earlier question, `question` is the number of the turn that first asked it. */
  number: number;
  question: number;
  kind: TurnKind;
}

/** The turns that a release answered in a conversation. */
export class Recording {
  readonly conversationId: string;
  readonly turns: RecordedTurn[];
  readonly #byCall = new Map<string, [RecordedTurn, number]>();

  /**
   * With `releaseId`, turns that another release answered are left out. If any call is attributed to this release,
   * unattributed turns are left out too, since they may be from another model.
   */
  constructor({ id, calls }: Pick<Conversation, 'id' | 'calls'>, releaseId?: string) {
    const wanted = calls.some((call) => call.releaseId === releaseId) ? releaseId : undefined;
    const isOwn = ({ call }: RecordedStep): boolean => releaseId === undefined || call.releaseId === wanted;
    const all = turnsOf(calls);
    const numbers = new Map(all.map((turn, at) => [turn, at + 1]));
    this.conversationId = id;
    this.turns = all.flatMap((turn, at) => {
      const steps = stepsOf(turn.calls);
      const question = numbers.get(turn.repeats ?? turn) ?? at + 1;
      return steps.length > 0 && steps.every(isOwn) ? { steps, number: at + 1, question, kind: turn.kind } : [];
    });
    for (const turn of this.turns)
      for (const [at, { call }] of turn.steps.entries()) this.#byCall.set(call.id, [turn, at]);
  }

  /**
   * The recorded turn that a replay belongs to, from the step at which the replay began to the next answer in words.
   * Replays from version 0.1.0 name no call, and are found by `position`.
   */
  find({ call }: { call?: string }, position: number): RecordedTurn {
    const [turn, from] = call === undefined ? [this.turns[position], 0] : (this.#byCall.get(call) ?? []);
    if (!turn) return { steps: [], number: 0, question: 0, kind: 'opening' };
    const rest = turn.steps.slice(from);
    const end = call === undefined ? 0 : rest.findIndex(({ recorded }) => recorded.length === 0) + 1;
    return { ...turn, steps: rest.slice(0, end || undefined) };
  }

  /**
   * The nearest recorded result of an identical call: in this turn, or else the latest before it, or else the first
   * after it.
   */
  readOf(call: ToolUse, { call: from }: RecordedStep): RecordedToolCall | undefined {
    const inTurn = (turn: RecordedTurn | undefined): RecordedToolCall[] =>
      turn?.steps.flatMap(({ recorded }) => recorded) ?? [];
    const ownTurn = this.#byCall.get(from.id)?.[0];
    const before = this.turns.filter(({ number }) => number < (ownTurn?.number ?? 0)).flatMap(inTurn);
    return [
      ...this.turns.flatMap(inTurn).reverse(),
      ...before,
      ...recordedCalls(from.request.messages),
      ...inTurn(ownTurn),
    ].findLast((recorded) => recorded.result !== undefined && isDeepStrictEqual(recorded.call, call));
  }
}

/** Leaves out abandoned and failed calls, since a stream that broke off is not an answer to compare with. */
function stepsOf(calls: Conversation['calls']): RecordedStep[] {
  return calls.flatMap((call, at) => {
    if (!isAnswered(call) || call.ending === 'abandoned' || call.ending === 'error') return [];
    const next = calls[at + 1];
    const results = next ? sinceLastAnswer(next.request) : [];
    const handsOff = calls.slice(at + 1).some(isAnswered) && !isSameAgent(call, next ?? call);
    return { call, results, recorded: recordedCalls([call.reply, ...results]), handsOff };
  });
}

/** The replies and tool results of these steps, up to the last reply. */
export function recordedAnswer(steps: RecordedStep[]): Message[] {
  return steps.flatMap(({ call, results }, at) => (at < steps.length - 1 ? [call.reply, ...results] : call.reply));
}

/**
 * Pairs tool calls with their results. Ids can repeat in a conversation, so only the results right after a call are
 * searched.
 */
function recordedCalls(messages: Message[]): RecordedToolCall[] {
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
      return { call: parseToolCall(call), result: result && textOf(result) };
    });
  });
}

/** Removes the first identical recorded call from the list, and returns it. */
export function takeRecordedCall(unused: RecordedToolCall[], call: ToolUse): RecordedToolCall | undefined {
  const at = unused.findIndex((recorded) => isDeepStrictEqual(recorded.call, call));
  return at < 0 ? undefined : unused.splice(at, 1)[0];
}

/** Pairs each of the candidate's unmatched writes with the baseline's write to the same tool, if there is one. */
export function pairWrites(candidates: ToolUse[], baselines: ToolUse[]): WriteDifference[] {
  const unmatched = [...baselines];
  const changed = candidates.map(({ name, arguments: candidate }): WriteDifference => {
    const at = unmatched.findIndex((call) => call.name === name);
    return { name, candidate, baseline: at < 0 ? undefined : unmatched.splice(at, 1)[0]?.arguments };
  });
  return [...changed, ...unmatched.map(({ name, arguments: baseline }) => ({ name, baseline }))];
}

/** Tells an approver what the candidate would have done differently. */
export function describeWrite({ name, candidate, baseline }: WriteDifference): string {
  const abbreviate = (value: unknown): string =>
    (JSON.stringify(value) ?? 'nothing').replace(/^(.{117}).{4,}$/su, '$1...');
  if (candidate === undefined) return `would have left out ${name} ${abbreviate(baseline)}`;
  if (baseline === undefined) return `would have called ${name} ${abbreviate(candidate)}, which the baseline did not`;
  const [candidateArgs, baselineArgs] = [candidate, baseline].map(
    (value): Record<string, unknown> => (typeof value === 'object' ? { ...value } : { input: value }),
  );
  const differing = Object.keys({ ...candidateArgs, ...baselineArgs }).filter(
    (key) => !isDeepStrictEqual(candidateArgs?.[key], baselineArgs?.[key]),
  );
  return `would have called ${name} with ${differing.map((key) => `${key} ${abbreviate(candidateArgs?.[key])}, not ${abbreviate(baselineArgs?.[key])}`).join('; ')}`;
}
