import { isAnswer, leadingInstructions, type Message } from '../../providers/message.ts';
import { messageFault } from '../../providers/reply.ts';
import type { RequestBody } from '../../providers/wires/apply.ts';
import { type CallFacts, endingOf, orderedId } from '../call.ts';
import type { CapturedCall } from './packer.ts';

/** A whole conversation as one list of messages. Its facts are those of all its calls together. */
export interface ImportedConversation {
  suite: string;
  conversation: string;
  facts: Omit<CallFacts, 'ending' | 'api'>;
  messages: Message[];
  params: RequestBody;
}

/** Makes a call of each answer after the first question, with everything before that answer as its history. */
export function splitIntoCalls({ suite, conversation, facts, messages, params }: ImportedConversation): CapturedCall[] {
  const instructions = leadingInstructions(messages);
  const firstQuestion = messages.findIndex(({ role }) => role === 'user');
  const ends = messages.flatMap((message, at) =>
    firstQuestion >= 0 && at > firstQuestion && isAnswer(message) ? at : [],
  );
  const answers = ends.length;
  if (ends.at(-1) !== messages.length - 1) ends.push(messages.length);

  const { usage, latencyMs, fault } = facts;
  return ends.map((end, at): CapturedCall => {
    const [reply, isLast] = [messages[end], at === ends.length - 1];
    const replyFault = reply && messageFault(reply);
    const unanswered = fault === 'error' || fault === 'rejected' ? 'error' : 'unanswered';
    return {
      suite,
      conversation,
      base: at > 0 ? orderedId(facts.id, at - 1) : undefined,
      replaces: at === 0,
      facts: {
        ...facts,
        id: orderedId(facts.id, at),
        ending: reply ? endingOf({ message: reply }) : unanswered,
        fault: isLast ? (fault ?? replyFault) : fault ? undefined : replyFault,
        usage: usage && (at === 0 ? usage : { input: 0, output: 0 }),
        latencyMs: latencyMs && (reply || answers === 0 ? latencyMs / (answers || 1) : 0),
      },
      messages: [...instructions, ...messages.slice(ends[at - 1] ?? instructions.length, end)],
      params,
      reply,
    };
  });
}
