import { isAnswer, isInstruction, type Message } from '../../providers/message.ts';
import type { RequestBody } from '../../providers/wires/apply.ts';
import { UNSEEN_REPLY } from '../../providers/wires/wire.ts';
import { type CallFacts, endingOf } from '../call.ts';
import { Redactor } from '../redaction/redactor.ts';
import { type CapturedCall, Packer } from './packer.ts';

// Reads traffic as version 0.1.0 stored it, in its database and in its gateways' spools.

/** One request's share of the conversation's messages. */
interface Part {
  id: string;
  at: number;
  count: number;
  /** The provider held the turns before this request. */
  continues?: boolean;
  textLost?: boolean;
}

/**
 * A conversation with all its requests merged into one list. A system message that was rewritten is marked `replaces`.
 */
export interface MergedConversation extends Omit<CallFacts, 'api' | 'ending'> {
  suite: string;
  messages: Message[];
  parts: Part[];
  params: RequestBody;
}

/** This packer needs no suite's rules, since the text is redacted already. */
export const packerForRedactedText = (redactionKey: string): Packer => new Packer(new Redactor(redactionKey));

/** A spooled conversation is one request with its whole history, and the reply if there was one. */
export function callFromSpooled({ suite, id, messages, parts, params, ...facts }: MergedConversation): CapturedCall {
  const [{ id: callId, continues, textLost }] = parts as [Part];
  const reply = messages.at(-1)?.role === 'assistant' ? messages.at(-1) : undefined;
  return {
    suite,
    conversation: id,
    redacted: true,
    facts: {
      ...facts,
      id: callId,
      ending: endingOf(reply && { message: reply, fault: facts.fault }),
      covered: (reply && (facts.fault === 'error' || facts.fault === 'rejected')) || undefined,
      previous: continues ? UNSEEN_REPLY : undefined,
      textLost,
    },
    messages: reply ? messages.slice(0, -1) : messages,
    params,
    reply,
  };
}

/**
 * Makes a call for each answer. A request with no answer may have lost it to a regenerate, so it gets a call only if no
 * later call would hold its text. The calls' usage and latency add up to the conversation's.
 */
export function callsFromStored({ suite, id, messages, parts, params, ...facts }: MergedConversation): CapturedCall[] {
  const calls: (Pick<CapturedCall, 'messages' | 'reply' | 'base'> & Pick<CallFacts, 'id' | 'at' | 'textLost'>)[] = [];
  let [instructions, history]: [Message[], Message[]] = [[], []];
  let base: string | undefined;
  let [asked, next] = [false, 0];
  const add = (callId: string, at: number, reply?: Message): void => {
    calls.push({ id: callId, at, base, messages: [...instructions, ...history], reply });
    [base, history] = [callId, reply ? [reply] : []];
  };

  for (const [index, part] of parts.entries()) {
    const end = index === parts.length - 1 ? messages.length : next + part.count;
    for (; next < end; next++) {
      const { replaces, ...message } = messages[next] as Message;
      const isLast = next === end - 1;
      asked ||= message.role === 'user';
      if (replaces) instructions = messages[next - 1]?.replaces ? [...instructions, message] : [message];
      else if (isInstruction(message) && next === instructions.length) instructions.push(message);
      // A part's last call keeps the part's id, so that a late span can still move it. The other ids sort before it.
      else if (isAnswer(message) && asked) add(isLast ? part.id : `#${part.id}.${1e4 + next}`, part.at, message);
      else history.push(message);
      const goesOn = next + 1 < messages.length && !messages[next + 1]?.replaces;
      if (isLast && !goesOn && calls.at(-1)?.id !== part.id) add(part.id, part.at);
    }
    if (part.textLost)
      calls.push({ id: part.count > 0 ? `${part.id}#lost` : part.id, at: part.at, messages: [], textLost: true });
  }
  if (calls.length === 0) add(parts[0]?.id ?? id, facts.at);

  const { usage, latencyMs, fault } = facts;
  return calls.map(({ messages: sent, reply, base: before, ...own }, at) => ({
    suite,
    conversation: id,
    redacted: true,
    base: before,
    facts: {
      ...facts,
      ...own,
      ending: reply ? endingOf({ message: reply }) : fault ? 'error' : 'unanswered',
      previous: parts[0]?.continues ? UNSEEN_REPLY : undefined,
      fault: at === calls.length - 1 ? fault : undefined,
      usage: usage && (at === 0 ? usage : { input: 0, output: 0 }),
      latencyMs: latencyMs && latencyMs / calls.length,
    },
    messages: sent,
    params,
    reply,
  }));
}

/**
 * Returns the id of the request that a call arrived with. It differs from the call's id only for a migrated request's
 * earlier answers.
 */
export function requestIdOf(callId: string): string {
  return callId.replace(/^#(.+)\.\d+$/, '$1');
}
