import { z } from 'zod';
import { isAnswer, isInstruction, Message, textOf } from '../providers/message.ts';
import { Fault } from '../providers/reply.ts';
import { type Call, CallEnding } from './call.ts';
import { cachedCanonicalText } from './history.ts';
import { filledFrom } from './storage/packed.ts';
import { isSameAgent, TurnKind, turnsOf } from './turns.ts';

/** Why a call was made. A turn's first call has the turn's kind, `step` follows tool results, and `retry` follows a failure. */
export const CallKind = z.enum([...TurnKind.options, 'step', 'handoff', 'retry']).meta({ id: 'CallKind' });
export type CallKind = z.infer<typeof CallKind>;

/** One call, without the history that earlier entries have shown. `CallFacts` describes the fields that it shares. */
export const TranscriptEntry = z
  .object({
    id: z.string(),
    kind: CallKind,
    /** Counts from 1. */
    turn: z.number(),
    ending: CallEnding,
    fault: Fault.optional(),
    covered: z.boolean().optional(),
    model: z.string().optional(),
    prompt: z.string().nullish(),
    textLost: z.boolean().optional(),
    /** The messages of the request that are new. */
    asked: z.array(Message),
    reply: Message.optional(),
  })
  .meta({ id: 'TranscriptEntry' });
export type TranscriptEntry = z.infer<typeof TranscriptEntry>;

/** Every call of a conversation, turn by turn. */
export function transcriptOf(calls: Call[]): TranscriptEntry[] {
  const shown = new Set<string>();
  const shorten = instructionShortener();
  let instructions: Message[] = [];
  return turnsOf(calls).flatMap(({ kind: turnKind, calls: turnCalls }, turn) =>
    turnCalls.map((call, at): TranscriptEntry => {
      const { id, ending, fault, covered, model, prompt, textLost, request, reply } = call;
      const kind = kindOf(turnCalls[at - 1], call) ?? turnKind;
      const callInstructions = request.messages.filter(isInstruction);
      const sameInstructions =
        callInstructions.length === instructions.length &&
        callInstructions.every((one, index) => isSame(one, instructions[index]));
      const lastAnswer = request.messages.findLastIndex(isAnswer);
      const isNew = (message: Message, index: number): boolean =>
        isInstruction(message)
          ? !sameInstructions
          : (index > lastAnswer && kind !== 'retry') || !(message.reference || shown.has(cachedCanonicalText(message)));
      const asked = request.messages
        .filter(isNew)
        .map((message) => (isInstruction(message) ? shorten(message) : message));
      for (const message of reply ? [...asked, reply] : asked) shown.add(cachedCanonicalText(message));
      if (!textLost) instructions = callInstructions;
      return { id, kind, turn: turn + 1, ending, fault, covered, model, prompt, textLost, asked, reply };
    }),
  );
}

const isSame = (a: Message, b: Message | undefined): boolean =>
  a === b || (a.role === b?.role && a.content === b.content);

const OPENING_CHARS = 60;
const SHORT_CHARS = 300;

/**
 * Returns a function that shortens long instructions that were shown before. An app that rewrites each question
 * alternates between two prompts.
 */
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

/** Flattens a transcript into one list of messages. */
export function transcriptMessages(entries: TranscriptEntry[]): Message[] {
  return entries.flatMap(({ asked, reply }) => (reply ? [...asked, reply] : asked));
}
