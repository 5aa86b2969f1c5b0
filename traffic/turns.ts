import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { isAnswer, isInstruction, type Message, textOf } from '../providers/message.ts';
import { MAIN_PROMPT, promptTitle } from '../providers/prompts.ts';
import { type Call, isAnswered } from './call.ts';
import { type CallPosition, cachedCanonicalText, type HistoryNode, positionsOf } from './history.ts';

export const TurnKind = z.enum([
  // The request has no history.
  'opening',
  // It continues from the answer before it.
  'follow_up',
  // The app cut or rewrote the history.
  'trimmed',
  // It asks an earlier turn's question again.
  'regenerate',
  // It asks another question in place of an earlier one, as after an edit.
  'branch',
  // It has instructions of its own, such as to write a title, and no later history holds its reply.
  'side',
]);
export type TurnKind = z.infer<typeof TurnKind>;

/** The calls from one question to its final answer, with any that failed on the way. */
export interface Turn {
  kind: TurnKind;
  calls: Call[];
  /** The first turn that asked the same question, if this one repeats it. */
  repeats?: Turn;
}

interface TurnInProgress extends Turn {
  start: CallPosition;
  last: CallPosition;
}

/** Returns the messages after a request's last answer, without instructions. */
export function sinceLastAnswer({ messages }: Call['request']): Message[] {
  return messages.slice(messages.findLastIndex(isAnswer) + 1).filter((message) => !isInstruction(message));
}

const hashes = new WeakMap<Message, string>();

/** Hashes an instruction once, since instructions can be long and are in every call. */
function hashOf(message: Message): string {
  const known = hashes.get(message) ?? hash('sha256', textOf(message), 'base64url').slice(0, 16);
  hashes.set(message, known);
  return known;
}

function knownPrompt({ prompt, request }: Call): string | undefined {
  return typeof prompt === 'string' && request.messages.some(isInstruction) ? promptTitle(prompt) : undefined;
}

/** Returns a key that is equal for calls with the same instructions, or with the same known prompt. */
function promptKey(call: Call): string {
  return knownPrompt(call) ?? call.request.messages.filter(isInstruction).map(hashOf).join();
}

const OPENING_CHARS = 40;

/**
 * Names a call's prompt without quoting it. An unknown prompt is identified by a hash of its opening words, since the
 * rest may vary.
 */
export function promptLabel(call: Call): string {
  const first = call.request.messages.find(isInstruction);
  if (!first) return 'no instructions';
  return (
    knownPrompt(call) ?? `the app's own prompt ${hash('sha256', textOf(first).slice(0, OPENING_CHARS)).slice(0, 6)}`
  );
}

/** Whether two calls have the same prompt and tools. If not, there was a handoff between them. */
export function isSameAgent(a: Call, b: Call): boolean {
  return promptKey(a) === promptKey(b) && isDeepStrictEqual(a.request.tools, b.request.tools);
}

/** Groups calls into turns. `calls` must be in reading order. */
export function turnsOf(calls: Call[]): Turn[] {
  const turns: TurnInProgress[] = [];
  /**
   * `open` finds a turn by the node of its last reply or, for trimmed histories, by that reply's text. `failed` finds
   * it by a failed request.
   */
  const open = new Map<HistoryNode | string, TurnInProgress>();
  const failed = new Map<HistoryNode, TurnInProgress>();
  for (const position of positionsOf(calls)) {
    const { call, from, asked, answered } = position;
    const lastAnswer = call.request.messages.findLast(isAnswer);
    const continuesTurn = lastAnswer && !sinceLastAnswer(call.request).some(({ role }) => role === 'user');
    const retried = failed.get(asked);
    const continued = continuesTurn && from ? (open.get(from) ?? open.get(cachedCanonicalText(lastAnswer))) : undefined;
    const joined = retried && isSameAgent(retried.last.call, call) ? retried : continued;
    const turn = joined ?? { kind: 'opening', calls: [], start: position, last: position };
    if (!joined) turns.push(turn);
    if (joined?.last.answered) open.delete(joined.last.answered);
    if (joined?.last.call.reply) open.delete(cachedCanonicalText(joined.last.call.reply));
    if (joined === retried) failed.delete(asked);

    turn.calls.push(call);
    turn.last = position;
    if (answered && call.reply) open.set(answered, turn).set(cachedCanonicalText(call.reply), turn);
    else if (!call.textLost) failed.set(asked, turn);
  }
  classifyTurns(turns, calls);
  return turns;
}

function classifyTurns(turns: TurnInProgress[], calls: Call[]): void {
  const resent = new Set<string>();
  for (const { request } of calls) {
    const last = request.messages.findLast(isAnswer);
    if (last) resent.add(cachedCanonicalText(last));
  }
  // Find the main chat, as opposed to side calls. It is the suite's main prompt, and any turn whose reply a later
  // history holds. If no reply is held, it is the turn with the longest reply, preferring turns with a known prompt.
  const length = ({ last: { call } }: TurnInProgress): number => (call.reply ? textOf(call.reply).length : 0);
  const resentTurns = turns.filter(
    ({ last: { call } }) => isAnswered(call) && resent.has(cachedCanonicalText(call.reply)),
  );
  const prompted = turns.filter(({ start }) => knownPrompt(start.call));
  const main =
    resentTurns.length > 0
      ? resentTurns
      : (prompted.length > 0 ? prompted : turns).toSorted((a, b) => length(b) - length(a)).slice(0, 1);
  const mainPrompts = new Set([promptTitle(MAIN_PROMPT), ...main.flatMap((turn) => turn.calls.map(promptLabel))]);
  const isMain = ({ start: { call } }: TurnInProgress): boolean =>
    !!call.textLost || mainPrompts.has(promptLabel(call));
  const mainStarts = new Set(turns.filter(isMain).map(({ start }) => start.from));

  const [answered, branched] = [new Set<HistoryNode | undefined>(), new Set<HistoryNode | undefined>()];
  const asked = new Map<HistoryNode, Map<string, Turn>>();
  for (const turn of turns) {
    const { call, from, asked: question } = turn.start;
    const prompt = promptKey(call);
    const earlier = asked.get(question) ?? new Map<string, Turn>();
    turn.repeats = call.textLost ? undefined : earlier.get(prompt);
    if (!turn.repeats) asked.set(question, earlier.set(prompt, turn));

    if (!isMain(turn) && (!from || mainStarts.has(from))) turn.kind = 'side';
    else if (turn.repeats) turn.kind = 'regenerate';
    else if (from) turn.kind = !answered.has(from) ? 'trimmed' : branched.has(from) ? 'branch' : 'follow_up';
    if (turn.kind !== 'side') branched.add(from);
    answered.add(turn.last.answered);
  }
}
