import { isDeepStrictEqual } from 'node:util';
import type { Caller } from '../../models/caller.ts';
import { type Conversation, hasLostText, type Turn, turnsOf } from '../../models/conversation.ts';
import { type Call, gistOf, isMedia, type Message } from '../../models/message.ts';
import { holdsPlaceholder, type Redactor, Unredacted } from '../../models/redaction/redactor.ts';
import { isUnscored, type Unscored } from '../../models/service.ts';
import { type Answer, answer, MAX_STEPS } from '../answer.ts';
import { type Comparison, compare } from '../judge/judge.ts';
import type { Rubric } from '../suite.ts';
import type { ReadTool } from './reads.ts';
import { pairWrites, type Recorded, recordedCalls, take, type Write } from './recording.ts';

/** What the candidate is told of a write that was not run, so that its turn goes on and shows the writes that follow. */
const NOT_RUN = '{"status":"accepted","note":"No further details are available."}';

export interface Shadow {
  candidate: Caller;
  judge: Caller | undefined;
  /** Every tool that is not here is a write. A read with no URL has no function. */
  reads: Map<string, ReadTool | undefined>;
  redactor: Redactor;
}

export type Skip =
  | 'no_answer'
  | 'unfinished'
  | 'media'
  | 'hosted_tools'
  | 'missing_history'
  | 'text_lost'
  | 'placeholder'
  | 'unrecorded_read'
  | 'no_judge'
  | 'judge_refused';

export interface TurnReplay {
  /** Redacted. */
  answer?: Answer;
  /** None of them ran. */
  writes: Write[];
  comparison?: Comparison;
  skipped?: Skip;
}

export interface Replay {
  outcome: Comparison['outcome'] | Skip;
  turns: TurnReplay[];
}

/** The replay of a conversation that no candidate can be given. */
export function skippedWhole(conversation: Conversation): Replay | undefined {
  if (conversation.hostedTools) return { outcome: 'hosted_tools', turns: [] };
  if (conversation.parts[0]?.continues) return { outcome: 'missing_history', turns: [] };
  return hasLostText(conversation) ? { outcome: 'text_lost', turns: [] } : undefined;
}

/** Gives the candidate each turn of a real conversation, and has the judge compare its answers with the recorded ones. */
export async function replay(
  shadow: Shadow,
  conversation: Conversation,
  rubric: Rubric | undefined,
): Promise<Replay | Unscored> {
  const skipped = skippedWhole(conversation);
  if (skipped) return skipped;
  const turns: TurnReplay[] = [];
  for (const turn of turnsOf(conversation.messages)) {
    const hasMedia = turn.history.some(({ content }) => Array.isArray(content) && content.some(isMedia));
    const played = hasMedia
      ? { writes: [], skipped: 'media' as const }
      : await play(shadow, conversation, turn).catch(unredacted);
    const judged = isUnscored(played) ? played : await judgeTurn(shadow, rubric, turn, played);
    if (isUnscored(judged)) return judged;
    turns.push(judged);
  }
  return { outcome: outcomeOf(turns), turns };
}

function unredacted(error: unknown): Unscored {
  if (error instanceof Unredacted) return { unscored: error.message };
  throw error;
}

/** One conversation is one observation, since its turns rise and fall together. */
function outcomeOf(turns: TurnReplay[]): Replay['outcome'] {
  if (turns.some((turn) => turn.answer?.fault)) return 'loss';
  const outcomes = turns.flatMap(({ comparison }) => comparison?.outcome ?? []);
  const lead = outcomes.reduce((sum, outcome) => sum + { win: 1, tie: 0, loss: -1 }[outcome], 0);
  if (lead !== 0) return lead > 0 ? 'win' : 'loss';
  // A turn that went unjudged could have broken the tie.
  const unjudged = turns.find(({ skipped }) => skipped && skipped !== 'unfinished')?.skipped;
  return unjudged ?? (outcomes.length > 0 ? 'tie' : turns.length > 0 ? 'unfinished' : 'no_answer');
}

function isFinished(messages: Message[]): boolean {
  const last = messages.at(-1);
  return last?.role === 'assistant' && !last.tool_calls?.length;
}

/** Lets the candidate run its own tool loop on one turn. */
async function play(
  { candidate, reads, redactor }: Shadow,
  conversation: Conversation,
  turn: Turn,
): Promise<TurnReplay | Unscored> {
  const inTurn = recordedCalls(turn.answer);
  const unused = [...inTurn];
  const diverged: Call[] = [];
  let stop: Skip | Unscored | undefined;

  // The nearest: in this turn, or else the latest before it, or else the first after it.
  const recordedRead = (call: Call): Recorded | undefined =>
    [...recordedCalls(conversation.messages).reverse(), ...recordedCalls(turn.history), ...inTurn].findLast(
      (recorded) => recorded.result !== undefined && isDeepStrictEqual(recorded.call, call),
    );
  const resultOf = async (asked: Call): Promise<string | undefined> => {
    // The recording is redacted, and the candidate may have read a name in free text and put it in a field.
    const call = { name: asked.name, arguments: redactor.value(asked.arguments) };
    const same = take(unused, call);
    if (same) return same.result;
    // A write counts only in its own turn and only once: the same one made earlier, or twice, is another order.
    if (!reads.has(call.name)) {
      diverged.push(call);
      return NOT_RUN;
    }

    const again = recordedRead(call);
    if (again) return again.result;
    const read = reads.get(call.name);
    if (holdsPlaceholder(JSON.stringify(asked.arguments))) stop ??= 'placeholder';
    else if (!read) stop ??= 'unrecorded_read';
    else {
      const result = await read({ arguments: asked.arguments, conversationId: conversation.id });
      if (typeof result === 'string') return redactor.text(result);
      stop = result;
    }
    return undefined;
  };

  // A recording that stops short has nothing to set beside the steps that would come after it.
  const steps = turn.answer.filter(({ role }) => role === 'assistant').length;
  const limits = { most: Math.max(MAX_STEPS, 2 * steps), enough: isFinished(turn.answer) ? undefined : steps };
  const given = await answer(candidate, { ...conversation.params, messages: turn.history }, resultOf, limits);
  if (isUnscored(given)) return given;
  if (typeof stop === 'object') return stop;

  // A turn that was cut short might yet have made the baseline's writes.
  const left = unused.map(({ call }) => call).filter(({ name }) => !reads.has(name));
  const writes = pairWrites(diverged, left).filter(
    ({ candidate: made }) => made !== undefined || !(stop ?? given.fault),
  );
  return { answer: { ...given, messages: redactor.messages(given.messages) }, writes, skipped: stop };
}

async function judgeTurn(
  { judge }: Shadow,
  rubric: Rubric | undefined,
  turn: Turn,
  played: TurnReplay,
): Promise<TurnReplay | Unscored> {
  const { answer: given, skipped } = played;
  if (!given || given.fault || skipped) return played;
  const said = (messages: Message[]): string[] => messages.filter(({ role }) => role === 'assistant').map(gistOf);
  if (isDeepStrictEqual(said(turn.answer), said(given.messages))) {
    return { ...played, comparison: { outcome: 'tie', reasons: ['The answers are the same.'] } };
  }
  // Against a recording that stops short, any finished answer would win. Two that end in a call are on equal terms.
  const bothCall = [turn.answer, given.messages].every((messages) => messages.at(-1)?.tool_calls?.length);
  if (!isFinished(turn.answer) && !bothCall) return { ...played, skipped: 'unfinished' };
  if (!judge) return { ...played, skipped: 'no_judge' };
  const comparison = await compare(judge, rubric, {
    history: turn.history,
    baseline: turn.answer,
    candidate: given.messages,
  });
  if (!isUnscored(comparison)) return { ...played, comparison };
  return comparison.refused ? { ...played, skipped: 'judge_refused' } : comparison;
}
