import { isAnswer, isInstruction, type Message } from '../models/message.ts';
import type { Call, CallFacts } from './call.ts';
import { cachedGist } from './history.ts';
import { sameAgent, type TurnKind, turnsOf } from './turns.ts';

/** How a call came about. The first of a turn has its turn's kind. `step` follows tool results, and `retry` a failure. */
export type CallKind = TurnKind | 'step' | 'handoff' | 'retry';

/** One call as a reader wants it: without the history that they have read already. */
export interface Entry extends Pick<CallFacts, 'id' | 'ending' | 'covered' | 'model' | 'prompt' | 'textLost'> {
  kind: CallKind;
  /** Counts from 1. */
  turn: number;
  asked: Message[];
  reply?: Message;
}

/** Every call of a conversation, turn by turn. */
export function transcriptOf(calls: Call[]): Entry[] {
  const shown = new Set<string>();
  let instructions = '';
  return turnsOf(calls).flatMap(({ kind: turnKind, calls: own }, turn) =>
    own.map((call, at): Entry => {
      const { id, ending, covered, model, prompt, textLost, request, reply } = call;
      const kind = kindOf(own[at - 1], call) ?? turnKind;
      const given = request.messages.filter(isInstruction).map(cachedGist).join('\n');
      const since = request.messages.findLastIndex(isAnswer);
      const isNew = (message: Message, place: number): boolean =>
        isInstruction(message)
          ? given !== instructions
          : (place > since && kind !== 'retry') || !(message.reference || shown.has(cachedGist(message)));
      const asked = request.messages.filter(isNew);
      for (const message of reply ? [...asked, reply] : asked) shown.add(cachedGist(message));
      instructions = given;
      return { id, kind, turn: turn + 1, ending, covered, model, prompt, textLost, asked, reply };
    }),
  );
}

function kindOf(before: Call | undefined, call: Call): CallKind | undefined {
  if (!before) return undefined;
  if (!before.reply) return 'retry';
  return sameAgent(before, call) ? 'step' : 'handoff';
}

/** The same as one list. */
export function messagesIn(entries: Entry[]): Message[] {
  return entries.flatMap(({ asked, reply }) => (reply ? [...asked, reply] : asked));
}
