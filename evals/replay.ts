import { isDeepStrictEqual } from 'node:util';
import type { Caller } from '../models/caller.ts';
import { type Conversation, type Turn, turnsOf } from '../models/conversation.ts';
import { type Call, callOf, callsIn, isMedia, type Message, textOf } from '../models/message.ts';
import type { Fault } from '../models/reply.ts';
import { isUnscored, type Unscored } from '../models/service.ts';
import { answer } from './answer.ts';
import { type Comparison, compare } from './judge/judge.ts';
import type { Rubric, Suite } from './suite.ts';

export interface Shadow {
  suite: Suite;
  candidate: Caller;
  judge: Caller | undefined;
}

export type Skip = 'no_answer' | 'media' | 'unrecorded_read' | 'no_judge' | 'judge_refused';

export interface TurnReplay {
  answer: Message[];
  /** Writes that the candidate asked for and the baseline did not. None of them ran. */
  divergences: Call[];
  fault?: Fault;
  comparison?: Comparison;
  skipped?: Skip;
}

export interface Replay {
  outcome: Comparison['outcome'] | Skip;
  turns: TurnReplay[];
}

/** Gives the candidate each turn of a real conversation, and has the judge compare its answers with the recorded ones. */
export async function replay(
  shadow: Shadow,
  conversation: Conversation,
  rubric: Rubric | undefined,
): Promise<Replay | Unscored> {
  const turns: TurnReplay[] = [];
  for (const turn of turnsOf(conversation.messages)) {
    const replayed = await replayTurn(shadow, conversation.params, turn, rubric);
    if (isUnscored(replayed)) return replayed;
    turns.push(replayed);
  }
  return { outcome: outcomeOf(turns), turns };
}

/** One conversation is one observation, since its turns rise and fall together. */
function outcomeOf(turns: TurnReplay[]): Replay['outcome'] {
  if (turns.some(({ fault }) => fault)) return 'loss';
  const outcomes = turns.flatMap(({ comparison }) => comparison?.outcome ?? []);
  const lead = outcomes.reduce((sum, outcome) => sum + { win: 1, tie: 0, loss: -1 }[outcome], 0);
  if (lead !== 0) return lead > 0 ? 'win' : 'loss';
  // A turn that differed and went unjudged could have broken the tie.
  const differed = turns.find(({ skipped }) => skipped && skipped !== 'no_answer')?.skipped;
  return differed ?? (outcomes.length > 0 ? 'tie' : 'no_answer');
}

async function replayTurn(
  { suite, candidate, judge }: Shadow,
  params: Conversation['params'],
  { history, answer: recorded }: Turn,
  rubric: Rubric | undefined,
): Promise<TurnReplay | Unscored> {
  if (history.some(({ content }) => Array.isArray(content) && content.some(isMedia))) {
    return { answer: [], divergences: [], skipped: 'media' };
  }
  const recording = recordedCalls(recorded);
  const isRead = (call: Call): boolean =>
    suite.tools.some(({ name, effect }) => name === call.name && effect === 'read');
  const unrecorded: Call[] = [];
  const given = await answer(candidate, { ...params, messages: history }, (call) => {
    const same = recording.filter((one) => isDeepStrictEqual(one.call, call));
    // A read may be asked again, but a second identical write is a second order.
    const match = same.find(({ used }) => !used) ?? (isRead(call) ? same.at(-1) : undefined);
    if (match) match.used = true;
    else unrecorded.push(call);
    return match?.result;
  });
  if (isUnscored(given)) return given;

  const replayed = { answer: given.messages, divergences: unrecorded.filter((call) => !isRead(call)) };
  if (given.fault) return { ...replayed, fault: given.fault };
  if (isDeepStrictEqual(gist(recorded), gist(given.messages))) {
    return { ...replayed, comparison: { outcome: 'tie', consistent: true, reasons: ['The answers are the same.'] } };
  }
  // Against a recording that stops short, any finished answer would win.
  const last = recorded.at(-1);
  if (last?.role !== 'assistant' || last.tool_calls?.length) return { ...replayed, skipped: 'no_answer' };
  if (unrecorded.length > 0 && unrecorded.every(isRead)) return { ...replayed, skipped: 'unrecorded_read' };
  if (!judge) return { ...replayed, skipped: 'no_judge' };
  const comparison = await compare(judge, rubric, { history, baseline: recorded, candidate: given.messages });
  if (!isUnscored(comparison)) return { ...replayed, comparison };
  return comparison.refused ? { ...replayed, skipped: 'judge_refused' } : comparison;
}

/** Ids can repeat within a conversation, so a result is looked for only among those that follow its call. */
function recordedCalls(messages: Message[]): { call: Call; result: string | undefined; used?: boolean }[] {
  return messages.flatMap(({ tool_calls }, at) => {
    const results = messages.slice(at + 1, at + 1 + (tool_calls?.length ?? 0)).filter(({ role }) => role === 'tool');
    return (tool_calls ?? []).map((call) => {
      const found = results.findIndex(({ tool_call_id }) => tool_call_id === call.id);
      const [result] = found < 0 ? [] : results.splice(found, 1);
      return { call: callOf(call), result: result && textOf(result) };
    });
  });
}

function gist(messages: Message[]): unknown {
  return messages.filter(({ role }) => role === 'assistant').map((message) => [textOf(message), callsIn([message])]);
}
