import { expect, test } from 'vitest';
import { dayQuota, planDaySample, type SampleUnit } from '../../../../evals/online/sample.ts';
import { between, pick, seeded } from '../../../../examples/simulator/random.ts';
import { SuiteConfig } from '../../../../project/schema/config.ts';

const categories = ['allergens', 'delivery'];
const configWith = (online = {}) =>
  SuiteConfig.parse({
    suite: 'shop',
    assistant_model: 'a-1',
    categories,
    gate: { must_pass: { allergens: 90 } },
    online,
  });

test.for([
  [{}, 'delivery', 100, 30],
  [{}, 'delivery', 3501, 71],
  [{}, 'allergens', 100_000, 150],
  [{ sample: 0.07, min_per_category: 0 }, 'delivery', 100, 7],
  [{ sample_by_category: { allergens: 1 } }, 'allergens', 400, 400],
] as const)('with %j, %s with %i conversations wants %i a day', ([online, name, had, wanted]) => {
  expect(dayQuota(configWith(online))(name, had)).toBe(wanted);
});

/** Classifies for as long as the plan asks, as the day's run does. */
function drawFrom(all: (SampleUnit & { labelled: boolean })[], config: SuiteConfig) {
  const stratum = (entries: SampleUnit[], most = Infinity) => ({
    count: entries.length,
    entries: entries.slice(0, most),
  });
  const frame = {
    labelled: new Map(
      categories.map((name) => [name, stratum(all.filter((one) => one.labelled && one.category === name))]),
    ),
    unlabelled: stratum(
      all.filter((one) => !one.labelled),
      config.online.classify_cap,
    ),
  };
  for (let classified = 0; ; ) {
    const plan = planDaySample(frame, config, categories, dayQuota(config), classified);
    if (plan.classify === classified) return plan;
    classified = plan.classify;
  }
}

function dayOfTraffic(seed: string) {
  const random = seeded(seed);
  const labelled = pick(random, [0, 0.5, 0.9, 1]);
  return Array.from({ length: between(random, 1, 1500) }, (_, n) => {
    const category = pick(random, ['allergens', 'delivery', 'delivery', 'delivery', '(none)']);
    return { id: `${n}`, lot: random(), category, labelled: category !== '(none)' && random() < labelled };
  }).sort((a, b) => a.lot - b.lot);
}

test('whatever the app has labelled, the sample is the one that classifying everything would give', () => {
  const config = configWith({ must_pass_cap: 40 });
  let [classified, unlabelled] = [0, 0];
  for (let seed = 0; seed < 40; seed++) {
    const all = dayOfTraffic(`day ${seed}`);
    const plan = drawFrom(all, config);
    const lowest = (name: string, most: number) => all.filter(({ category }) => category === name).slice(0, most);
    expect(plan.drawn.map(({ id }) => id)).toEqual(
      [...lowest('allergens', 40), ...lowest('delivery', 30)].map(({ id }) => id),
    );
    expect(Math.abs(Object.values(plan.traffic).reduce((sum, count) => sum + count) - all.length)).toBeLessThan(3);
    classified += plan.classify;
    unlabelled += all.filter((one) => !one.labelled).length;
  }
  expect(classified).toBeLessThan(unlabelled / 2);
});

test.for([0, 50])('no more than a cap of %i are classified, and the rest still count as traffic', (classify_cap) => {
  const all = Array.from({ length: 500 }, (_, n) => ({
    id: `${n}`,
    lot: n / 500,
    category: 'delivery',
    labelled: false,
  }));
  expect(drawFrom(all, configWith({ classify_cap }))).toMatchObject({
    classify: classify_cap,
    traffic: classify_cap ? { delivery: 500 } : { '(unclassified)': 500 },
  });
});
