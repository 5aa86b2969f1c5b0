import type { Conversation } from '../../models/conversation.ts';
import { type Message, textOf } from '../../models/message.ts';

export const RE_ASK_MS = 600_000;
/** A conversation is read once it has ended, which can be long after its first question. */
const REMEMBERED_MS = 7_200_000;
const MAX_COMPARED = 20;

// Scripts that are written without spaces are read a character at a time.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const WORD = new RegExp(String.raw`[${UNSPACED}]|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+`, 'gu');

export function wordsOf(text: string): Set<string> {
  return new Set(text.slice(0, 2000).normalize('NFKC').toLowerCase().replace(/['’]/g, '').match(WORD));
}

function shared(a: Set<string>, b: Set<string>): number {
  let count = 0;
  for (const word of a) if (b.has(word)) count++;
  return count;
}

/** From 0 to 1: the share of their words that two texts have in common. */
export function likeness(a: Set<string>, b: Set<string>): number {
  const common = shared(a, b);
  return common / (a.size + b.size - common || 1);
}

/** Words may be added or left out. One that is swapped makes it another question: oat milk is not soy milk. */
function isRepeat(a: Set<string>, b: Set<string>): boolean {
  const [common, fewer, more] = [shared(a, b), Math.min(a.size, b.size), Math.max(a.size, b.size)];
  return fewer >= 3 && common >= 0.9 * fewer && common >= 0.6 * more;
}

/** Apps put retrieved text in user messages too, so a question is the last of a run of them. */
export function isQuestion(messages: Message[], at: number): boolean {
  return messages[at]?.role === 'user' && messages[at + 1]?.role !== 'user';
}

export function lastQuestion(messages: Message[]): string {
  const question = messages.findLast(({ role }) => role === 'user');
  return question ? textOf(question) : '';
}

interface Asked {
  conversation: string;
  at: number;
  words: Set<string>;
}

type Heard = Pick<Conversation, 'id' | 'user' | 'messages' | 'parts' | 'at'>;

/** Finds questions that were asked again within 10 minutes, in one conversation or by one user in the next. */
export class ReAsks {
  /** The user who was heard from longest ago comes first. */
  readonly #byUser = new Map<string, Asked[]>();

  /** Takes conversations in the order in which they ended. Returns the ids of those whose answer did not help. */
  add({ id, user, messages, parts, at: endedAt }: Heard): string[] {
    const times = parts.flatMap(({ at, count }) => Array<number>(count).fill(at));
    const asked = (user === undefined ? undefined : this.#byUser.get(user)) ?? [];
    const unhelpful = new Set<string>();
    for (const [index, message] of messages.entries()) {
      if (!isQuestion(messages, index)) continue;
      const now = { conversation: id, at: times[index] ?? endedAt, words: wordsOf(textOf(message)) };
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
