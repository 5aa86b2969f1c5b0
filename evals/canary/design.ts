import type { GateRules } from '../config.ts';
import { floorOf } from '../gates/gate.ts';
import { Z } from '../statistics/intervals.ts';

// The canary's statistical design, which its gate, its sampling and its forecast all follow.

/** The chance of ever stopping a healthy candidate. */
const FALSE_STOPS = 0.05;

/** Errors, and conversations that fit no category, are each tested too. */
const SHARES = { mustPass: 4, tolerance: 1, other: 0.25 };

/** Of each share, the part for the test at every look. The rest is for the closing test. */
export const SEQUENTIAL_PART = 0.65;

/** An early pass is tried at every look, so each try is held to more than the closing one. */
export const CONFIDENCE = { early: Z.oneSided99, final: Z.oneSided95 };

/** The baseline is plentiful, and more of it is worth paying for only where a drop matters most. */
const BASELINE_PER_CANDIDATE = { mustPass: 8, tolerance: 2, other: 2 };

export interface Design {
  gate: GateRules;
  categories: string[];
}

function kindOf({ gate, categories }: Design, name: string | undefined): keyof typeof SHARES {
  if (name === undefined || !categories.includes(name)) return 'other';
  return floorOf(gate, name) === undefined ? 'tolerance' : 'mustPass';
}

/** The chance that this category's tests stop a healthy candidate. */
export function falseStopsOf(design: Design, name?: string): number {
  const all = design.categories.reduce((sum, category) => sum + SHARES[kindOf(design, category)], 2 * SHARES.other);
  return (FALSE_STOPS * SHARES[kindOf(design, name)]) / all;
}

export function baselinePerCandidate(design: Design, name?: string): number {
  return BASELINE_PER_CANDIDATE[kindOf(design, name)];
}
