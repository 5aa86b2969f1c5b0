import { heldOutHandle, isHeldOut } from '../../project/golden-set/held-out.ts';
import { heldOutRuleOf, type Suite } from '../../project/schema/suite.ts';
import { sumOfCosts } from '../../providers/price.ts';
import { withAllFailing } from '../gates/all-failing.ts';
import type { Calibration } from '../gates/calibration.ts';
import { type Gate, groupBy, mustPassFloor } from '../gates/gate.ts';
import { type ArmCounts, countArms, suiteGate } from '../gates/suite.ts';
import type { Interval } from '../statistics/intervals.ts';
import type { FreshRunConfirmation } from './confirmation.ts';
import { type FlakyCase, flakyCases } from './flaky.ts';
import { changeInterval, type Flips, flipsOf, pairCases } from './flips.ts';
import type { RunResult } from './results.ts';
import type { Spend } from './spending.ts';

export interface CategoryReport extends ArmCounts {
  /** Of the change in points, at 95%. */
  interval: Interval | null;
  /** Of the tuned cases only. */
  flips: Flips;
  /** The part of the counts that is held out. */
  heldOut: ArmCounts;
  /** Evidence that 0.1.0 stored lacks it. */
  flaky?: FlakyCase[];
  /** The fresh runs, if there were any. */
  confirmation?: FreshRunConfirmation;
}

/** A case that the candidate failed at least once. A held-out one shows only its handle and its counts. */
export interface FailedCase {
  id: string;
  category: string;
  heldOut: boolean;
  failedRuns: number;
  runs: number;
  failed: string[];
  reasons: string[];
}

export interface ReleaseReport {
  model?: string;
  id?: string;
  revision?: string;
  /** The models that the provider says answered. */
  answeredBy: string[];
  costPerRunUsd: number | null;
  latencyMs: { median: number; p95: number } | null;
}

/** The suite gate with all that a person needs to read it. */
export interface SuiteReport extends Gate<CategoryReport> {
  failedMustPass: FailedCase[];
  releases: Record<keyof ArmCounts, ReleaseReport>;
  calibration?: Omit<Calibration, 'categories' | 'disagreements'> & { at: string };
  spend?: Spend;
}

type Rules = Pick<Suite, 'config' | 'revealed'>;

export function suiteReport(
  baseline: RunResult[],
  candidate: RunResult[],
  rules: Rules,
  expected: string[] = [],
): SuiteReport {
  const { gate: limits } = rules.config;
  const ids = new Set([...baseline, ...candidate].map(({ caseId }) => caseId));
  const hidden = new Set([...ids].filter((id) => isHeldOut(id, heldOutRuleOf(rules))));
  const nameOf = (id: string): string => (hidden.has(id) ? heldOutHandle(id) : id);
  const gate = withAllFailing(suiteGate(baseline, candidate, limits, expected, nameOf));
  const held = (results: RunResult[], wanted = true): RunResult[] =>
    results.filter(({ caseId }) => hidden.has(caseId) === wanted);
  const [before, after] = [
    groupBy(baseline, ({ category }) => category),
    groupBy(candidate, ({ category }) => category),
  ];

  const categories = Object.entries(gate.categories).map(
    ([name, measured]): [string, SuiteReport['categories'][string]] => {
      const [was, is] = [before.get(name) ?? [], after.get(name) ?? []];
      const pairs = pairCases(was, is);
      const flips = flipsOf(pairs.filter(({ id }) => !hidden.has(id)));
      return [
        name,
        {
          ...measured,
          interval: changeInterval(pairs),
          flaky: flakyCases(was, is, nameOf),
          flips,
          heldOut: countArms(held(was), held(is)),
        },
      ];
    },
  );
  return {
    ...gate,
    categories: Object.fromEntries(categories),
    failedMustPass: failedCases(
      candidate.filter(({ category }) => mustPassFloor(limits, category) !== undefined),
      hidden,
    ),
    releases: { baseline: releaseReport(baseline), candidate: releaseReport(candidate) },
    notes: [
      ...(gate.notes ?? []),
      ...overfitting(
        countArms(held(baseline, false), held(candidate, false)),
        countArms(held(baseline), held(candidate)),
      ),
    ],
  };
}

function failedCases(results: RunResult[], hidden: Set<string>): FailedCase[] {
  return [...groupBy(results, ({ caseId }) => caseId)].flatMap(([id, runs]) => {
    const lost = runs.filter(({ pass }) => pass === false);
    if (!lost[0]) return [];
    const heldOut = hidden.has(id);
    const shown = heldOut ? [] : lost;
    return {
      id: heldOut ? heldOutHandle(id) : id,
      category: lost[0].category,
      heldOut,
      failedRuns: lost.length,
      runs: runs.length,
      failed: [...new Set(shown.flatMap(({ failed = [] }) => failed))],
      reasons: shown[0]?.reasons ?? [],
    };
  });
}

export function releaseReport(results: RunResult[]): ReleaseReport {
  const answered = results.filter(({ latencyMs }) => latencyMs !== undefined);
  const times = answered.map(({ latencyMs = 0 }) => latencyMs).sort((a, b) => a - b);
  const quantile = (share: number): number => times[Math.ceil(share * times.length) - 1] ?? 0;
  // A rejected request has no usage, and costs nothing.
  const cost = sumOfCosts(answered.filter(({ failed }) => failed?.[0] !== 'rejected').map(({ costUsd }) => costUsd));
  return {
    answeredBy: [...new Set(answered.flatMap(({ model }) => model ?? []))].sort(),
    costPerRunUsd: answered.length > 0 && cost !== null ? cost / answered.length : null,
    latencyMs: answered.length > 0 ? { median: quantile(0.5), p95: quantile(0.95) } : null,
  };
}

function overfitting(tuned: ArmCounts, heldOut: ArmCounts): string[] {
  const complete = ({ baseline, candidate }: ArmCounts): boolean =>
    [baseline, candidate].every(({ runs, unscored }) => runs > 0 && unscored === 0);
  const gain = ({ baseline, candidate }: ArmCounts): number =>
    100 * (candidate.passed / candidate.runs - baseline.passed / baseline.runs);
  if (!complete(tuned) || !complete(heldOut) || gain(tuned) <= 0 || gain(heldOut) > 0) return [];
  // A slice that passes every run has no way to improve.
  if (heldOut.candidate.passed === heldOut.candidate.runs) return [];
  return [
    `The tuned cases gained ${gain(tuned).toFixed(1)} points and the held-out slice did not (${gain(heldOut).toFixed(1)}). The change may fit these cases and not others like them.`,
  ];
}
