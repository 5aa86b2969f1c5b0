import type { Settled } from '../../evals/ci/base-policy.ts';
import type { SuiteComparison } from '../../evals/suite/comparison.ts';
import type { SuiteReport } from '../../evals/suite/report.ts';
import type { Suite } from '../../project/schema/suite.ts';

/** Either a verdict that needed no run, or a comparison that is ready to run with a function that amends its report. */
export type PreparedGate =
  Settled | { suite: Suite; comparison: SuiteComparison; amend: (report: SuiteReport) => SuiteReport };
