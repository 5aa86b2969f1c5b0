import {
  canonicalAnswerText,
  canonicalText,
  isAnswer,
  isInstruction,
  MAX_MESSAGES,
  type Message,
} from '../providers/message.ts';
import type { Call } from './call.ts';

// Works out how a conversation's calls build on each other.

const canonicalTexts = new WeakMap<Message, string>();

/** Computes a message's canonical text once, however many calls hold the message. */
export function cachedCanonicalText(message: Message): string {
  let text = canonicalTexts.get(message);
  if (text === undefined) {
    text = isAnswer(message) ? canonicalAnswerText([message]) : canonicalText(message);
    canonicalTexts.set(message, text);
  }
  return text;
}

/**
 * An answer is joined in groups of at most this many messages, so that a very long one is not joined again for every
 * call.
 */
const MAX_JOINED_MESSAGES = 8;
const joinedAnswers = new WeakMap<Message, { run: Message[]; text: string }>();

function joinedAnswerText(run: Message[]): string {
  const last = run.at(-1) as Message;
  const known = joinedAnswers.get(last);
  if (known?.run.length === run.length && known.run.every((message, at) => message === run[at])) return known.text;
  const text = canonicalAnswerText(run);
  joinedAnswers.set(last, { run, text });
  return text;
}

/** Returns the canonical text of each message, or of each whole answer, in a history. Instructions are left out. */
export function canonicalHistory(messages: Message[]): string[] {
  const texts: string[] = [];
  for (let at = 0; at < messages.length; at++) {
    const [message, from] = [messages[at] as Message, at];
    if (isInstruction(message)) continue;
    while (isAnswer(message) && messages[at + 1]?.role === 'assistant' && at + 1 - from < MAX_JOINED_MESSAGES) at++;
    texts.push(at > from ? joinedAnswerText(messages.slice(from, at + 1)) : cachedCanonicalText(message));
  }
  return texts;
}

/**
 * A node in the prefix tree of a conversation's histories. Histories with the same canonical text reach the same node.
 */
export type HistoryNode = Map<string, HistoryNode>;

export interface CallPosition {
  call: Call;
  /** The node at the last answer in the call's history. Undefined if there is none. */
  from: HistoryNode | undefined;
  /** The nodes at the end of the call's request, and at the end of its reply. */
  asked: HistoryNode;
  answered: HistoryNode | undefined;
}

export function positionsOf(calls: Call[]): CallPosition[] {
  const root: HistoryNode = new Map();
  const walk = (from: HistoryNode, messages: Message[]): HistoryNode =>
    canonicalHistory(messages).reduce((node, text) => {
      const next = node.get(text) ?? (new Map() as HistoryNode);
      node.set(text, next);
      return next;
    }, from);
  return calls.map((call) => {
    const { messages } = call.request;
    const answerEnd = messages.findLastIndex(isAnswer) + 1;
    const from = walk(root, messages.slice(0, answerEnd));
    const asked = walk(from, messages.slice(answerEnd));
    // If the request ends in an answer, the reply is a continuation of that answer.
    const extendsAnswer = answerEnd > 0 && asked === from;
    const answered = call.reply && (extendsAnswer ? walk(root, [...messages, call.reply]) : walk(asked, [call.reply]));
    return { call, from: answerEnd > 0 ? from : undefined, asked, answered };
  });
}

/**
 * Takes calls in time order, fills in the history that their provider held, and puts each call after the one that it
 * continues.
 */
export function inReadingOrder(stored: Call[]): Call[] {
  const positions = positionsOf(withProviderHistory(stored));
  const pendingReplies = new Set(
    positions.flatMap(({ from, answered }) => (answered && answered !== from ? [answered] : [])),
  );
  const waiting = new Map<HistoryNode, CallPosition[]>();
  const ordered: Call[] = [];
  for (const next of positions) {
    if (next.from && pendingReplies.has(next.from)) {
      if (!waiting.get(next.from)?.push(next)) waiting.set(next.from, [next]);
      continue;
    }
    const ready = [next];
    for (const { call, answered } of ready) {
      ordered.push(call);
      if (answered && pendingReplies.delete(answered)) ready.push(...(waiting.get(answered) ?? []));
    }
  }
  // Add any calls that are still waiting. Two answers that differ only in whitespace can each wait for the other.
  return [...new Set([...ordered, ...positions.map(({ call }) => call)])];
}

/**
 * Resolves reply ids. A request may give one in place of that reply's text, or in place of all the history up to it.
 */
function withProviderHistory(calls: Call[]): Call[] {
  const byReply = new Map(calls.flatMap((call) => (call.replyIds ?? []).map((id): [string, Call] => [id, call])));
  const resolved = new Map<Call, Call>();
  const resolve = (call: Call): Call => {
    const known = resolved.get(call);
    if (known) return known;
    if (call.previous === undefined && !call.request.messages.some(({ reference }) => reference)) return call;
    // This placeholder stops the recursion if the ids form a cycle.
    resolved.set(call, { ...call, missingHistory: true });
    const own = call.request.messages.map((one) => byReply.get(one.reference as string)?.reply ?? one);
    const found = byReply.get(call.previous ?? '');
    const before = found && resolve(found);
    const held =
      before?.reply && before.request.messages.length < MAX_MESSAGES
        ? [...before.request.messages.filter(({ apart }) => !apart), before.reply]
        : [];
    const lost = call.previous !== undefined && (held.length === 0 || before?.missingHistory);
    const whole = {
      ...call,
      request: { ...call.request, messages: own.toSpliced(own[0]?.apart ? 1 : 0, 0, ...held) },
      missingHistory: lost || own.some(({ reference }) => reference) || undefined,
    };
    resolved.set(call, whole);
    return whole;
  };
  return calls.map(resolve);
}
