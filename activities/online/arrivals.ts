import { classifiableCategories } from '../../evals/online/judging.ts';
import { classificationBudget, sampleShare } from '../../evals/online/sample.ts';
import { rubricFor } from '../../project/schema/suite.ts';
import { advanceArrivals, arrivalsIn, arrivalsProgress } from '../../store/online/arrivals.ts';
import { queueForJudging } from '../../store/online/results.ts';
import { applyToolRules } from '../rollout/sampling.ts';
import { categoriesByPlainName, classifyUnits, type DayContext, judgeableCategories, judgeQueued } from './day.ts';

/**
 * Each draw overlaps the last by this much, because a conversation is stored a little after its timestamp. One that is
 * stored later still is left to the daily run.
 */
const OVERLAP_MS = 60_000;

/**
 * Judges a sample of the newly settled conversations, in the categories where a single failure raises an alert. The
 * daily run reuses the grades.
 */
export async function judgeArrivals(context: DayContext): Promise<void> {
  const { config } = context.suite;
  const watched = judgeableCategories(context).filter((name) =>
    rubricFor(context.suite, name)?.criteria.some((criterion) => config.online.alert_criteria.includes(criterion)),
  );
  if (watched.length > 0) await drawArrivals(context, watched);
  // This runs every minute, so back off from conversations that the judge keeps failing to grade.
  await judgeQueued(context, true);
}

async function drawArrivals(context: DayContext, watched: string[]): Promise<void> {
  const { db, judge, day } = context;
  const { config } = context.suite;
  const largestShare = (names: string[]): number => Math.max(0, ...names.map((name) => sampleShare(config, name)));
  const progress = await arrivalsProgress(db, day);
  const period = { from: Math.max(day.from, progress.to - OVERLAP_MS), to: Math.min(day.to, day.quietSince) };
  await applyToolRules(db, config, period);
  const units = await arrivalsIn(db, day, period, categoriesByPlainName(config), largestShare(watched));

  const classifyBelowLot = largestShare(watched.filter((name) => classifiableCategories(config).includes(name)));
  const unclassified = units
    .filter(({ category, lot }) => !category && lot < classifyBelowLot)
    .slice(0, classificationBudget(config, progress.classified).arrivals);
  await classifyUnits(context, unclassified);
  const drawn = units.flatMap(({ id, lot, category }) =>
    category && watched.includes(category) && lot < sampleShare(config, category) ? { id, category } : [],
  );
  await queueForJudging(db, day, drawn);
  await advanceArrivals(db, day, {
    // Do not advance while the judge is down, so that these conversations are drawn once it is back.
    to: judge?.stopped ? progress.to : period.to,
    classified: unclassified.filter(({ category }) => category).length,
  });
}
