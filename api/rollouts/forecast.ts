import { type CanarySize, type Forecast, forecastCanary } from '../../evals/canary/forecast.ts';
import type { Suite } from '../../project/schema/suite.ts';
import type { Database } from '../../store/database.ts';
import { loadTrafficHistory } from '../../store/samples/canary.ts';
import { normaliseCategory } from '../../traffic/labels.ts';
import { DAY_MS } from '../../util/days.ts';

const FEWEST = { labelled: 100, graded: 50 };

/** From the last week's traffic. Null when there has been none. */
export async function loadForecast(
  db: Database,
  { config, cases }: Suite,
  setting: CanarySize,
): Promise<Forecast | null> {
  const now = Date.now();
  const { categories, passRates } = await loadTrafficHistory(db, config.suite, new Date(now - 7 * DAY_MS));
  if (categories.length === 0) return null;
  const sum = (rows: { count: number }[]): number => rows.reduce((total, { count }) => total + count, 0);
  // Less than a day is taken for a day, since an import or a busy hour would promise far too much.
  const days = Math.max(
    1,
    (now - categories.reduce((least, { first }) => Math.min(least, first.getTime()), now)) / DAY_MS,
  );
  const labelled = categories.flatMap(({ category, count }) => (category === null ? [] : { category, count }));

  // With few labels, the golden set's mix stands in for that of the traffic.
  const weights = new Map<string, number>();
  for (const { category, count } of sum(labelled) >= FEWEST.labelled
    ? labelled
    : cases.map((golden) => ({ ...golden, count: 1 }))) {
    weights.set(normaliseCategory(category), count + (weights.get(normaliseCategory(category)) ?? 0));
  }
  const measured = passRates.filter(({ runs }) => runs >= FEWEST.graded);
  // One pass and one failure are added, so that a perfect record does not promise a test with no noise.
  const rates = new Map(
    measured.map(({ category, passed, runs }) => [normaliseCategory(category), (passed + 1) / (runs + 2)]),
  );
  return forecastCanary(config, { perDay: sum(categories) / days, weights, passRates: rates }, setting);
}
