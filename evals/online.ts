import type { Caller } from '../models/caller.ts';
import type { Conversation } from '../models/conversation.ts';
import type { Unscored } from '../models/service.ts';
import { classify, faultGrade, type Grade, grade, PASSED } from './judge/judge.ts';
import { categoryNamed, type Rubric } from './suite.ts';

/** Where conversations that fit no category are counted. No category can have this name. */
export const NO_CATEGORY = '(none)';

/** The app's own category when it names a real one, and otherwise the judge's. */
export async function categorise(
  judge: Caller | undefined,
  categories: string[],
  { category, messages }: Conversation,
): Promise<{ category: string } | Unscored> {
  const given = category && categoryNamed([...categories, NO_CATEGORY], category);
  const found = given || !judge ? { category: given } : await classify(judge, categories, messages);
  if ('unscored' in found) return found.refused ? { category: NO_CATEGORY } : found;
  return { category: found.category || NO_CATEGORY };
}

/** Grades every answer of a live conversation as one, with no reference. With no rubric, only a fault fails it. */
export async function gradeLive(
  judge: Caller | undefined,
  rubric: Rubric | undefined,
  { messages, fault }: Conversation,
): Promise<Grade | Unscored> {
  if (fault) return faultGrade(fault);
  if (!judge || !rubric) return PASSED;
  const question = messages.findIndex(({ role }) => role === 'user');
  const first = messages.findIndex(({ role }, at) => role === 'assistant' && at > question);
  return grade(judge, rubric, { history: messages.slice(0, first), answer: messages.slice(first) });
}
