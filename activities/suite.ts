import { suiteGate } from '../evals/gates/suite.ts';
import { runSuite } from '../evals/runner.ts';
import { storedLedger } from '../store/ledger.ts';
import type { Measure } from './look.ts';

/** The ledger outlives the rollout, so starting the same release again gives the same verdict and costs nothing. */
export const measureSuite: Measure = async ({ db, suite, baseline, candidate, judge, report }) => {
  const assistants = [baseline, candidate];
  const [before = [], after = []] = await runSuite({
    suite,
    assistants,
    judge,
    ledger: storedLedger(db),
    onProgress: report,
  });
  return { gate: suiteGate(before, after, suite.config.gate, suite.config.categories), decided: true };
};
