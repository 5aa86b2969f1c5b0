import type { Caller } from '../../models/caller.ts';
import { type Conversation, hasLostText } from '../../models/conversation.ts';
import { contentHash } from '../../models/hash.ts';
import type { Message } from '../../models/message.ts';
import type { Release } from '../../models/release.ts';
import type { Unscored } from '../../models/service.ts';
import type { SuiteConfig } from '../config.ts';
import { classify, faultGrade, type Grade, grade, PASSED } from '../judge/judge.ts';
import type { Exhibit } from '../judge/prompts.ts';
import { categoryNamed, type Rubric, type Suite } from '../suite.ts';

/** Where conversations that fit no category are counted. No category can have this name. */
export const NO_CATEGORY = '(none)';

/** Where they are counted while nobody has said which category they are in. */
export const UNCLASSIFIED = '(unclassified)';

const TEXT_LOST: Unscored = {
  unscored: 'Some of its text could not be stored. See `changeover traffic stats`, and check traffic.redact.patterns.',
};

/** The categories that the judge chooses from. One that a tool's call decides is not for it to guess. */
export function classifiable({ categories, online }: SuiteConfig): string[] {
  return categories.filter((name) => !Object.values(online.category_by_tool).includes(name));
}

/** The app's own category when it names a real one, and otherwise the judge's. */
export async function categorise(
  judge: Caller | undefined,
  config: SuiteConfig,
  conversation: Conversation,
): Promise<{ category: string } | Unscored> {
  const { category, messages } = conversation;
  const given = category && categoryNamed([...config.categories, NO_CATEGORY], category);
  // With nothing to read, the judge would put it in no category, where it would count against none.
  if (!given && judge && messages.length === 0 && hasLostText(conversation)) return TEXT_LOST;
  const found = given || !judge ? { category: given } : await classify(judge, classifiable(config), messages);
  if ('unscored' in found) return found.refused ? { category: NO_CATEGORY } : found;
  return { category: found.category || NO_CATEGORY };
}

/** Every answer of a live conversation is graded as one. Undefined if it has none. */
export function exhibitOf(messages: Message[]): Exhibit | undefined {
  const question = messages.findIndex(({ role }) => role === 'user');
  const first = messages.findIndex(({ role }, at) => role === 'assistant' && at > question);
  return first < 0 ? undefined : { history: messages.slice(0, first), answer: messages.slice(first) };
}

/** Grades a live conversation, with no reference. With no rubric, only a fault fails it. */
export async function gradeLive(
  judge: Caller | undefined,
  rubric: Rubric | undefined,
  conversation: Conversation,
): Promise<Grade | Unscored> {
  const { messages, fault } = conversation;
  if (!fault && hasLostText(conversation)) return TEXT_LOST;
  const exhibit = exhibitOf(messages);
  if (fault || !exhibit) return faultGrade(fault ?? 'empty');
  return judge && rubric ? grade(judge, rubric, exhibit) : PASSED;
}

/** For each category that can be judged, a name for its judge and rubric together. Grades under two are never compared. */
export function gradersOf({ config, rubrics }: Suite, judge: Release | undefined): Map<string, string> {
  return new Map(
    judge
      ? rubrics.map(({ category, text }) => [category, contentHash([judge.id, config.judge?.rubric_version, text])])
      : [],
  );
}
