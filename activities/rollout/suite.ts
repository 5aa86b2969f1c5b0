import { assistantId, storedOnlyAssistant } from '../../evals/suite/assistant.ts';
import { SuiteComparison } from '../../evals/suite/comparison.ts';
import { connectAssistant } from '../../evals/suite/target.ts';
import { storedLedger } from '../../store/ledger.ts';
import type { MeasureStep } from './gate-activity.ts';

/** The ledger outlives the rollout, so starting the same release again gives the same verdict and costs nothing. */
export const measureSuite: MeasureStep = async (look) => {
  const { db, suite, judge, now, signal, report, spentElsewhere } = look;
  const { release } = look.baseline;
  const gone = `${release.model} is no longer served, and this server holds no answer of it to this case.`;
  const baseline = look.rollout.plan.emergency
    ? storedOnlyAssistant(assistantId(release, suite.config), release, gone)
    : await connectAssistant(release, suite.config, { signal });
  const candidate = await connectAssistant(look.candidate.release, suite.config, { signal });
  look.payers.push(baseline, candidate);
  const contest = await SuiteComparison.load({ suite, judge, baseline, candidate, ledger: storedLedger(db), now });
  await contest.run({ onProgress: report, spentElsewhere });

  // Evidence is kept for good, so it holds no text from a case or an answer. That stays in the ledger.
  const gate = contest.report;
  const failedMustPass = gate.failedMustPass.map((failed) => ({ ...failed, reasons: [] }));
  return { gate: { ...gate, failedMustPass }, decided: true };
};
