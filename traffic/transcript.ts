import { isAnswer, isInstruction, type Message, textOf } from '../providers/message.ts';
import type { Call, CallFacts } from './call.ts';
import { cachedCanonicalText } from './history.ts';
import { filledFrom } from './storage/packed.ts';
import { isSameAgent, type TurnKind, turnsOf } from './turns.ts';

/** How a call came about. The first of a turn has its turn's kind. `step` follows tool results, and `retry` a failure. */
export type CallKind = TurnKind | 'step' | 'handoff' | 'retry';

/** One call as a reader wants it: without the history that they have read already. */
export interface TranscriptEntry
  extends Pick<CallFacts, 'id' | 'ending' | 'fault' | 'covered' | 'model' | 'prompt' | 'textLost'> {
  kind: CallKind;
  /** Counts from 1. */
  turn: number;
  asked: Message[];
  reply?: Message;
}

/** Every call of a conversation, turn by turn. */
export function transcriptOf(calls: Call[]): TranscriptEntry[] {
  const shown = new Set<string>();
  const briefly = instructionShortener();
  let instructions: Message[] = [];
  return turnsOf(calls).flatMap(({ kind: turnKind, calls: own }, turn) =>
    own.map((call, at): TranscriptEntry => {
      const { id, ending, fault, covered, model, prompt, textLost, request, reply } = call;
      const kind = kindOf(own[at - 1], call) ?? turnKind;
      const given = request.messages.filter(isInstruction);
      const same =
        given.length === instructions.length && given.every((one, place) => isSame(one, instructions[place]));
      const since = request.messages.findLastIndex(isAnswer);
      const isNew = (message: Message, place: number): boolean =>
        isInstruction(message)
          ? !same
          : (place > since && kind !== 'retry') || !(message.reference || shown.has(cachedCanonicalText(message)));
      const asked = request.messages
        .filter(isNew)
        .map((message) => (isInstruction(message) ? briefly(message) : message));
      for (const message of reply ? [...asked, reply] : asked) shown.add(cachedCanonicalText(message));
      if (!textLost) instructions = given;
      return { id, kind, turn: turn + 1, ending, fault, covered, model, prompt, textLost, asked, reply };
    }),
  );
}

const isSame = (a: Message, b: Message | undefined): boolean =>
  a === b || (a.role === b?.role && a.content === b.content);

const OPENING_CHARS = 60;
const SHORT_CHARS = 300;

/** An app that rewrites each question goes back and forth between two prompts, and long ones are shown only once. */
function instructionShortener(): (message: Message) => Message {
  const seen = new Set<Message | string>();
  return (message) => {
    const { template, vars = {} } = filledFrom.get(message) ?? {};
    const text = textOf(message);
    if (seen.size < seen.add(template ?? message).size || text.length <= SHORT_CHARS) return message;
    const values = Object.entries(vars).map(([name, value]) => `\n${name}: ${value}`);
    const opening = `The instructions above that begin "${text.slice(0, OPENING_CHARS).toWellFormed()}"`;
    return { role: message.role, content: `${opening}, again${values.length > 0 ? ', with:' : '.'}${values.join('')}` };
  };
}

function kindOf(before: Call | undefined, call: Call): CallKind | undefined {
  if (!before) return undefined;
  if (!before.reply) return 'retry';
  return isSameAgent(before, call) ? 'step' : 'handoff';
}

/** The same as one list. */
export function transcriptMessages(entries: TranscriptEntry[]): Message[] {
  return entries.flatMap(({ asked, reply }) => (reply ? [...asked, reply] : asked));
}
