import { commonReasons } from '../evals/gates/gate.ts';
import { categorise } from '../evals/online.ts';
import { DEFAULT_CONCURRENCY, eachInPool } from '../evals/pool.ts';
import { type Rubric, rubricFor } from '../evals/suite.ts';
import type { Conversation } from '../models/conversation.ts';
import { isUnscored, type Unscored } from '../models/service.ts';
import { drawnConversation, type Sample, type Score, saveScore, unscoredIds } from '../store/samples.ts';
import type { Look } from './look.ts';

type Scorer = (conversation: Conversation, rubric: Rubric | undefined) => Promise<Score | Unscored>;

/** Classifies and scores every drawn conversation that has no score yet. Returns why any are left unscored. */
export async function scoreSample(
  { db, suite, judge, report }: Look,
  sample: Sample,
  scorer: Scorer,
): Promise<string[]> {
  const ids = await unscoredIds(db, sample);
  const reasons: string[] = [];
  let done = 0;

  await eachInPool(ids, DEFAULT_CONCURRENCY, async (id) => {
    const drawn = await drawnConversation(db, sample, id);
    if (!drawn) return;
    const { conversation, category: known } = drawn;
    const found = known ? { category: known } : await categorise(judge, suite.config.categories, conversation);
    const category = isUnscored(found) ? undefined : found.category;
    const score = isUnscored(found) ? found : await scorer(conversation, rubricFor(suite, category));
    if (isUnscored(score)) reasons.push(score.unscored);
    await saveScore(db, sample, conversation, {
      category,
      ...(isUnscored(score) ? { outcome: 'unscored', detail: score } : score),
    });
    report(++done, ids.length);
  });
  return commonReasons(reasons);
}
