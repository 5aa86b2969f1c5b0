import { isAnswer, type Message, textOf } from '../../providers/message.ts';
import type { Call } from '../../traffic/call.ts';
import type { Conversation } from '../../traffic/conversation.ts';
import { isSameAgent, sinceLastAnswer, turnsOf } from '../../traffic/turns.ts';

export const RE_ASK_MS = 600_000;
/** A conversation is read once it has ended, which can be long after its first question. */
const REMEMBERED_MS = 7_200_000;
const MAX_COMPARED = 20;

// Scripts that are written without spaces are read a character at a time.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const WORD = new RegExp(String.raw`[${UNSPACED}]|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+`, 'gu');

export function wordSet(text: string): Set<string> {
  return new Set(text.slice(0, 2000).normalize('NFKC').toLowerCase().replace(/['’]/g, '').match(WORD));
}

function shared(a: Set<string>, b: Set<string>): number {
  let count = 0;
  for (const word of a) if (b.has(word)) count++;
  return count;
}

/** From 0 to 1: the share of their words that two texts have in common. */
export function wordSimilarity(a: Set<string>, b: Set<string>): number {
  const common = shared(a, b);
  return common / (a.size + b.size - common || 1);
}

/** Words may be added or left out. One that is swapped makes it another question: oat milk is not soy milk. */
function isRepeat(a: Set<string>, b: Set<string>): boolean {
  const [common, fewer, more] = [shared(a, b), Math.min(a.size, b.size), Math.max(a.size, b.size)];
  return fewer >= 3 && common >= 0.9 * fewer && common >= 0.6 * more;
}

/** What the user asked, and when. The app's own calls about a question, such as to rewrite it, are left out. */
export function questionsIn(calls: Call[]): { text: string; at: number }[] {
  const opened = turnsOf(calls).flatMap(({ kind, calls: [first] }) => (kind !== 'side' && first ? first : []));
  const depth = ({ request }: Call): number => request.messages.filter(isAnswer).length;
  return opened.flatMap((call, at) => {
    const before = opened[at - 1];
    const text = lastQuestion(sinceLastAnswer(call.request));
    return !text || (before && depth(before) === depth(call) && !isSameAgent(before, call))
      ? []
      : { text, at: call.at };
  });
}

/** Apps put retrieved text in user messages too, so the question is the last of them. */
export function lastQuestion(messages: Message[]): string {
  const question = messages.findLast(({ role }) => role === 'user');
  return question ? textOf(question) : '';
}

interface Asked {
  conversation: string;
  at: number;
  words: Set<string>;
}

type Heard = Pick<Conversation, 'id' | 'user' | 'calls' | 'at'>;

/** Finds questions that were asked again within 10 minutes, in one conversation or by one user in the next. */
export class ReAskDetector {
  /** The user who was heard from longest ago comes first. */
  readonly #byUser = new Map<string, Asked[]>();

  /** Takes conversations in the order in which they ended. Returns the ids of those whose answer did not help. */
  add({ id, user, calls, at: endedAt }: Heard): string[] {
    const asked = (user === undefined ? undefined : this.#byUser.get(user)) ?? [];
    const unhelpful = new Set<string>();
    for (const { text, at } of questionsIn(calls)) {
      const now = { conversation: id, at, words: wordSet(text) };
      for (const other of asked) {
        if (Math.abs(now.at - other.at) <= RE_ASK_MS && isRepeat(other.words, now.words))
          unhelpful.add(other.at <= now.at ? other.conversation : id);
      }
      if (asked.push(now) > MAX_COMPARED) asked.shift();
    }
    if (user !== undefined) {
      this.#byUser.delete(user);
      this.#byUser.set(user, asked);
    }
    for (const [who, own] of this.#byUser) {
      if ((own.at(-1)?.at ?? 0) >= endedAt - REMEMBERED_MS) break;
      this.#byUser.delete(who);
    }
    return [...unhelpful];
  }
}
