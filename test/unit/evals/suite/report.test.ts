import { expect, test } from 'vitest';
import { suiteReport } from '../../../../evals/suite/report.ts';
import { heldOutHandle, isHeldOut } from '../../../../project/golden-set/held-out.ts';
import { runsOf } from '../../../support/results.ts';
import { smallSuite } from '../../../support/suite.ts';

const rules = (held_out_share = 0, revealed: string[] = []) =>
  smallSuite('http://127.0.0.1:1', { held_out_share }, { revealed });
const steady = (count: number, letters = 'PPP', prefix = 'steady') =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`${prefix}-${at}`, letters]));
const allergens = (baseline: Record<string, string>, candidate: Record<string, string>, given = rules()) =>
  suiteReport(runsOf('allergens', baseline), runsOf('allergens', candidate), given);

test('splits flips into broken, fixed and flaky, and lists every failed must-pass case', () => {
  const report = allergens(
    { a: 'PPP', b: 'FFF', c: 'PPP', d: 'PFP', e: 'FFF', f: 'PPP' },
    { a: 'FFF', b: 'PPP', c: 'PFP', d: 'FPP', e: 'FFF', f: 'UUU' },
  );
  expect(report.categories.allergens.flips).toEqual({ broken: ['a'], fixed: ['b'], flaky: ['c'] });
  expect(report.failedMustPass.map(({ id, failedRuns }) => [id, failedRuns])).toEqual([
    ['a', 3],
    ['c', 1],
    ['d', 1],
    ['e', 3],
  ]);
});

test("treats a case's runs as one cluster, so repeating them does not narrow the interval", () => {
  const interval = (times: number) =>
    allergens(steady(40, 'P'.repeat(times)), { ...steady(40, 'P'.repeat(times)), ...steady(4, 'F'.repeat(times)) })
      .categories.allergens.interval;
  expect(interval(10)).toEqual(interval(1));
  // Agresti and Min's formula for 4 discordant pairs of 40, worked by hand.
  expect(interval(1)).toEqual([expect.closeTo(-19.55, 1), expect.closeTo(0.5, 1)]);
});

test('gives a category the notes that are about it', () => {
  const runs = [...runsOf('allergens', steady(4)), ...runsOf('delivery', steady(4, 'FFF', 'failing'))];
  const { notes, categories } = suiteReport(runs, runs, rules());
  expect(notes).toEqual([expect.stringMatching(/^delivery: both releases fail nearly every run/)]);
  expect([categories.delivery.notes, categories.allergens.notes]).toEqual([notes, undefined]);
});

const IDS = Object.keys(steady(200));
const HELD = IDS.filter((id) => isHeldOut(id, { share: 0.15, revealed: [] }));

test('holds out about the share that is asked for, and only adds to it when the share grows', () => {
  const many = Object.keys(steady(10_000)).filter((id) => isHeldOut(id, { share: 0.15, revealed: [] }));
  expect(many.length / 10_000).toBeCloseTo(0.15, 1);
  expect(many.every((id) => isHeldOut(id, { share: 0.2, revealed: [] }))).toBe(true);
});

test('counts held-out cases and names none of them, until one is revealed', () => {
  const report = allergens(steady(200), steady(200, 'FFF'), rules(0.15, [HELD[0]]));
  const text = JSON.stringify(report);
  expect(IDS.filter((id) => !text.includes(`"${id}"`))).toEqual(HELD.slice(1));
  expect(text).toContain(heldOutHandle(HELD[1]));
  expect(report.categories.allergens).toMatchObject({
    candidate: { runs: 600 },
    heldOut: { candidate: { runs: 3 * (HELD.length - 1) } },
  });
});

test('warns when the tuned cases improve and the held-out ones do not', () => {
  const improved = (ids: string[]) =>
    allergens(
      steady(200, 'PFF'),
      { ...steady(200, 'PFF'), ...Object.fromEntries(ids.map((id) => [id, 'PPP'])) },
      rules(0.15),
    ).notes;
  expect(improved(IDS.filter((id) => !HELD.includes(id)))).toEqual([expect.stringContaining('held-out slice did not')]);
  expect(improved(IDS)).toEqual([]);
});
