import { classifiableCategories } from '../../evals/online/judging.ts';
import { classificationBudget, sampleShare } from '../../evals/online/sample.ts';
import { rubricFor } from '../../project/schema/suite.ts';
import { advanceArrivals, arrivalsIn, arrivalsProgress } from '../../store/online/arrivals.ts';
import { queueForJudging } from '../../store/online/results.ts';
import { applyToolRules } from '../rollout/sampling.ts';
import { categoriesByPlainName, classifyUnits, type DayContext, judgeableCategories, judgeQueued } from './day.ts';

/** A conversation is stored a little after its own time. What comes later than this is left to the day's own run. */
const OVERLAP_MS = 60_000;

/** Judges a share of what has newly settled, in the categories where one failure is an alert. The day's own run reuses the grades. */
export async function judgeArrivals(work: DayContext): Promise<void> {
  const { config } = work.suite;
  const watched = judgeableCategories(work).filter((name) =>
    rubricFor(work.suite, name)?.criteria.some((criterion) => config.online.alert_criteria.includes(criterion)),
  );
  if (watched.length > 0) await drawArrivals(work, watched);
  // This runs each minute, and must not pay as often for a conversation that the judge cannot grade.
  await judgeQueued(work, true);
}

async function drawArrivals(work: DayContext, watched: string[]): Promise<void> {
  const { db, judge, day } = work;
  const { config } = work.suite;
  const reach = (names: string[]): number => Math.max(0, ...names.map((name) => sampleShare(config, name)));
  const before = await arrivalsProgress(db, day);
  const period = { from: Math.max(day.from, before.to - OVERLAP_MS), to: Math.min(day.to, day.quietSince) };
  await applyToolRules(db, config, period);
  const entries = await arrivalsIn(db, day, period, categoriesByPlainName(config), reach(watched));

  const couldBeDrawn = reach(watched.filter((name) => classifiableCategories(config).includes(name)));
  const unknown = entries
    .filter(({ category, lot }) => !category && lot < couldBeDrawn)
    .slice(0, classificationBudget(config, before.classified).arrivals);
  await classifyUnits(work, unknown);
  const drawn = entries.flatMap(({ id, lot, category }) =>
    category && watched.includes(category) && lot < sampleShare(config, category) ? { id, category } : [],
  );
  await queueForJudging(db, day, drawn);
  await advanceArrivals(db, day, {
    // What came while the judge was down is drawn when it is back.
    to: judge?.stopped ? before.to : period.to,
    classified: unknown.filter(({ category }) => category).length,
  });
}
