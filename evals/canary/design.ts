import type { GateRules } from '../../project/schema/config.ts';
import { mustPassFloor } from '../gates/gate.ts';
import { Z } from '../statistics/intervals.ts';

// The canary's statistical design, which its gate, its sampling and its forecast all follow.

/** The chance of ever stopping a healthy candidate. */
const FALSE_STOPS = 0.05;

const CATEGORY_SHARES = { mustPass: 4, tolerance: 1, other: 0.1 };

/** The tests over all categories. What most of them look for is large when it happens, so a small share finds it. */
const TEST_SHARES = {
  overall: 0.5,
  turns: 0.15,
  reach: 0.1,
  errors: 0.1,
  abandoned: 0.04,
  late: 0.02,
  latency: 0.03,
  'first token': 0.02,
  'too long': 0.02,
  media: 0.02,
};
export type TestTopic = keyof typeof TEST_SHARES;

/** Of each share, the part for the test at every look. The rest is for the closing test. */
export const SEQUENTIAL_SHARE = 0.75;

/** An early pass is tried at every look, so each try is held to more than the closing one. */
export const PASS_Z = { early: Z.oneSided99, final: Z.oneSided95 };

/** The baseline is plentiful, and more of it is worth paying for only where a drop matters most. */
const BASELINE_PER_CANDIDATE = { mustPass: 8, tolerance: 2, other: 2 };

export interface CanaryDesign {
  gate: GateRules;
  categories: string[];
}

function kindOf({ gate, categories }: CanaryDesign, name: string | undefined): keyof typeof CATEGORY_SHARES {
  if (name === undefined || !categories.includes(name)) return 'other';
  return mustPassFloor(gate, name) === undefined ? 'tolerance' : 'mustPass';
}

function chanceOf(design: CanaryDesign, share: number): number {
  const categories = [...design.categories, undefined].map((name) => CATEGORY_SHARES[kindOf(design, name)]);
  return (FALSE_STOPS * share) / [...categories, ...Object.values(TEST_SHARES)].reduce((sum, one) => sum + one);
}

/** The chance that this category's tests stop a healthy candidate. */
export function categoryAlpha(design: CanaryDesign, name: string): number {
  return chanceOf(design, CATEGORY_SHARES[kindOf(design, name)]);
}

/** The same for a test over all categories. */
export function topicAlpha(design: CanaryDesign, topic: TestTopic): number {
  return chanceOf(design, TEST_SHARES[topic]);
}

export function baselinePerCandidate(design: CanaryDesign, name?: string): number {
  return BASELINE_PER_CANDIDATE[kindOf(design, name)];
}
