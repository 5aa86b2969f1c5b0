import type { RunResult } from '../../evals/suite/results.ts';
import { GateRules } from '../../project/schema/config.ts';

export const RULES = GateRules.parse({ must_pass: { allergens: 97, must_refuse: 90 }, max_drop: 2 });

/** One run of each case: first those that pass, then the unscored, then those that fail. */
export function resultsFromCounts(category: string, passed: number, runs: number, unscored = 0): RunResult[] {
  return Array.from({ length: runs }, (_, at) => ({
    caseId: `${category}-${at}`,
    category,
    run: 1,
    pass: at < passed ? true : at < passed + unscored ? null : false,
  }));
}

export function resultsFromPercentages(rates: Record<string, number>): RunResult[] {
  return Object.entries(rates).flatMap(([category, percent]) => resultsFromCounts(category, 2 * percent, 200));
}

/** A case's runs as letters: P passed, F failed, U unscored. */
export function runsOf(category: string, cases: Record<string, string>): RunResult[] {
  return Object.entries(cases).flatMap(([caseId, letters]) =>
    Array.from(letters, (letter, at) => ({
      caseId,
      category,
      run: at + 1,
      pass: letter === 'U' ? null : letter === 'P',
    })),
  );
}
