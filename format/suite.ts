import type { CategoryReport } from '../evals/suite/report.ts';

// It imports only types, so that the dashboard can use it too.

/** As people read them. Evidence that 0.1.0 stored names only the flaky cases whose counts changed. */
export function flakyNames({ flaky, flips }: Pick<CategoryReport, 'flaky' | 'flips'>): string[] {
  return flaky?.map(({ id, failed, runs }) => `${id} (failed ${failed} of ${runs})`) ?? flips.flaky;
}
