import type { SuiteComparison } from '../../evals/contest.ts';
import type { Gate } from '../../evals/gates/gate.ts';
import type { SuiteReport } from '../../evals/report/report.ts';
import type { Suite } from '../../evals/suite.ts';

/** A verdict that needed no run, or a contest that is ready to run. */
export type PreparedGate =
  | { settled: Gate & { skipped: boolean } }
  | { suite: Suite; contest: SuiteComparison; amend: (report: SuiteReport) => SuiteReport };
