import type { Gate } from '../../evals/gates/gate.ts';
import type { SuiteComparison } from '../../evals/suite/comparison.ts';
import type { SuiteReport } from '../../evals/suite/report.ts';
import type { Suite } from '../../project/schema/suite.ts';

/** A verdict that needed no run, or a contest that is ready to run. */
export type PreparedGate =
  | { settled: Gate & { skipped: boolean } }
  | { suite: Suite; contest: SuiteComparison; amend: (report: SuiteReport) => SuiteReport };
