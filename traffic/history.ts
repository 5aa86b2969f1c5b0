import {
  canonicalAnswerText,
  canonicalText,
  isAnswer,
  isInstruction,
  MAX_MESSAGES,
  type Message,
} from '../providers/message.ts';
import type { Call } from './call.ts';

// How a conversation's calls build on each other.

const gists = new WeakMap<Message, string>();

/** Worked out once for a message, however many calls hold it. */
export function cachedCanonicalText(message: Message): string {
  let gist = gists.get(message);
  if (gist === undefined) {
    gist = isAnswer(message) ? canonicalAnswerText([message]) : canonicalText(message);
    gists.set(message, gist);
  }
  return gist;
}

/** An answer of more messages than this is read in pieces, so that a very long one is not joined again for every call. */
const MAX_RUN = 8;
const runs = new WeakMap<Message, { run: Message[]; gist: string }>();

function gistOfRun(run: Message[]): string {
  const last = run.at(-1) as Message;
  const known = runs.get(last);
  if (known?.run.length === run.length && known.run.every((message, at) => message === run[at])) return known.gist;
  const gist = canonicalAnswerText(run);
  runs.set(last, { run, gist });
  return gist;
}

/** What a history says, one entry for each message or whole answer. Instructions are left out. */
export function canonicalHistory(messages: Message[]): string[] {
  const said: string[] = [];
  for (let at = 0; at < messages.length; at++) {
    const [message, from] = [messages[at] as Message, at];
    if (isInstruction(message)) continue;
    while (isAnswer(message) && messages[at + 1]?.role === 'assistant' && at + 1 - from < MAX_RUN) at++;
    said.push(at > from ? gistOfRun(messages.slice(from, at + 1)) : cachedCanonicalText(message));
  }
  return said;
}

/** A point in the tree of a conversation's histories. Two histories that say the same lead to the same one. */
export type HistoryNode = Map<string, HistoryNode>;

export interface CallPosition {
  call: Call;
  /** Where the last answer in its history ends. Undefined if there is none. */
  from: HistoryNode | undefined;
  /** Where its request ends, and where its reply does. */
  asked: HistoryNode;
  answered: HistoryNode | undefined;
}

export function positionsOf(calls: Call[]): CallPosition[] {
  const root: HistoryNode = new Map();
  const walk = (from: HistoryNode, messages: Message[]): HistoryNode =>
    canonicalHistory(messages).reduce((point, gist) => {
      const next = point.get(gist) ?? (new Map() as HistoryNode);
      point.set(gist, next);
      return next;
    }, from);
  return calls.map((call) => {
    const { messages } = call.request;
    const since = messages.findLastIndex(isAnswer) + 1;
    const from = walk(root, messages.slice(0, since));
    const asked = walk(from, messages.slice(since));
    // A reply to a request that ends in an answer is more of that answer.
    const goesOn = since > 0 && asked === from;
    const answered = call.reply && (goesOn ? walk(root, [...messages, call.reply]) : walk(asked, [call.reply]));
    return { call, from: since > 0 ? from : undefined, asked, answered };
  });
}

/** Gives calls that are in order of time the history that their provider held, and puts none before one that it continues. */
export function inReadingOrder(stored: Call[]): Call[] {
  const positions = positionsOf(withHeldHistory(stored));
  const ahead = new Set(positions.flatMap(({ from, answered }) => (answered && answered !== from ? [answered] : [])));
  const waiting = new Map<HistoryNode, CallPosition[]>();
  const ordered: Call[] = [];
  for (const next of positions) {
    if (next.from && ahead.has(next.from)) {
      if (!waiting.get(next.from)?.push(next)) waiting.set(next.from, [next]);
      continue;
    }
    const ready = [next];
    for (const { call, answered } of ready) {
      ordered.push(call);
      if (answered && ahead.delete(answered)) ready.push(...(waiting.get(answered) ?? []));
    }
  }
  // Answers that only add space to each other could each wait for the other.
  return [...new Set([...ordered, ...positions.map(({ call }) => call)])];
}

/** A request may name an earlier reply in place of its text, or in place of all the history up to it. */
function withHeldHistory(calls: Call[]): Call[] {
  const byReply = new Map(calls.flatMap((call) => (call.replyIds ?? []).map((id): [string, Call] => [id, call])));
  const resolved = new Map<Call, Call>();
  const resolve = (call: Call): Call => {
    const known = resolved.get(call);
    if (known) return known;
    if (call.previous === undefined && !call.request.messages.some(({ reference }) => reference)) return call;
    // Ids that lead in a circle end here.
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
