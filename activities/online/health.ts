import { commonReasons } from '../../evals/gates/gate.ts';
import {
  calibrationCondition,
  calibrationFingerprint,
  countsByCategory,
  recheckOf,
  releaseMovedCondition,
} from '../../evals/online/health.ts';
import { Evaluation } from '../../evals/suite/evaluation.ts';
import { resultsOf } from '../../evals/suite/jobs.ts';
import type { Ledger } from '../../evals/suite/ledger.ts';
import type { RunResult } from '../../evals/suite/results.ts';
import { connectAssistant } from '../../evals/suite/target.ts';
import type { ModelCaller } from '../../providers/calls/model-caller.ts';
import type { Database } from '../../store/database.ts';
import { storedLedger } from '../../store/ledger.ts';
import { reconcileAlerts } from '../../store/online/alerts.ts';
import { saveHealth } from '../../store/online/routines.ts';
import type { LiveSuite } from '../../store/suites/suites.ts';
import { contentHash } from '../../util/hash.ts';
import { withRoutineSpendSaved } from '../spend.ts';

export interface RoutineContext {
  db: Database;
  applied: LiveSuite;
  judge: ModelCaller | undefined;
  day: string;
  now: number;
  signal: AbortSignal;
}

function runAndRecordSpend(db: Database, evaluation: Evaluation): Promise<void> {
  return withRoutineSpendSaved(
    db,
    () => evaluation.spend,
    (spentElsewhere) => evaluation.run({ spentElsewhere }),
  );
}

/**
 * Measures the judge against the calibration set. Grades are reused for a month, so this costs nothing until then,
 * unless the judge, a rubric or a label changes.
 */
export async function recalibrate({ db, applied, judge, day, now }: RoutineContext): Promise<void> {
  const { suite } = applied;
  const { config, calibration: labelled } = suite;
  const evaluation = await Evaluation.load({
    suite,
    judge,
    ledger: storedLedger(db),
    assistants: [],
    calibrate: true,
    now,
  });
  await runAndRecordSpend(db, evaluation);
  if (!judge || !evaluation.calibration) {
    const text = 'The suite no longer has a calibration set.';
    return reconcileAlerts(db, config.suite, () => [{ kind: 'calibration', day, holds: false, text }]);
  }
  const { disagreements: _disagreements, at: month, ...calibration } = evaluation.calibration;
  const record = {
    ...calibration,
    on: calibrationFingerprint(suite, judge.release),
    judge: judge.release.model,
    rubricVersion: config.judge?.rubric_version ?? null,
    answers: labelled.length,
    labelledByOne: labelled.filter(({ labellers }) => labellers === 1).length,
  };
  await saveHealth(db, config.suite, 'calibration', contentHash([month, record.on]), record);
  await reconcileAlerts(db, config.suite, () => [calibrationCondition(record, day)]);
}

async function runLiveRelease(
  { db, applied, judge, now, signal }: RoutineContext,
  ledger: Ledger,
  runs: number,
  storedOnly = false,
): Promise<{ results: RunResult[]; calls: number }> {
  const suite = { ...applied.suite, config: { ...applied.suite.config, runs_per_case: runs } };
  const assistant = await connectAssistant(applied.live, suite.config, { signal });
  const evaluation = await Evaluation.load({ suite, judge, ledger, assistants: [assistant], calibrate: false, now });
  const calls = evaluation.pending.length;
  if (!storedOnly) await runAndRecordSpend(db, evaluation);
  return { results: resultsOf(evaluation.jobs, assistant), calls };
}

/**
 * Runs the live release on new and changed cases, into the ledger that a rollout's suite step reads. Returns whether
 * most of the runs were new.
 */
export async function rerunBaseline(context: RoutineContext): Promise<boolean> {
  const { db } = context;
  const { id, suite, live } = context.applied;
  const { results, calls } = await runLiveRelease(context, storedLedger(db), suite.config.runs_per_case);
  await saveHealth(db, suite.config.suite, 'baseline', contentHash([id, live.id]), {
    model: live.model,
    versionId: id,
    cases: suite.cases.length,
    categories: countsByCategory(results),
    unscoredBecause: commonReasons(results.flatMap(({ pass, reasons = [] }) => (pass === null ? reasons : []))),
  });
  return 2 * calls > results.length;
}

/**
 * Runs every case once more, to see whether the live release has changed. The answers go into a separate ledger scope,
 * so that no gate can reuse them.
 */
export async function recheckBaseline(context: RoutineContext): Promise<void> {
  const { db, day } = context;
  const { suite, live } = context.applied;
  if (!suite.config.online.recheck || suite.cases.length === 0) return;
  const ledger = storedLedger(db);
  const recheckLedger: Ledger = {
    get: (scope, key) => ledger.get(`recheck.${day}.${scope}`, key),
    put: (scope, key, value) => ledger.put(`recheck.${day}.${scope}`, key, value),
  };
  const stored = await runLiveRelease(context, ledger, suite.config.runs_per_case, true);
  const record = recheckOf(live.model, stored.results, (await runLiveRelease(context, recheckLedger, 1)).results);
  await saveHealth(db, suite.config.suite, 'recheck', day, record);
  await reconcileAlerts(db, suite.config.suite, () => releaseMovedCondition(record, day));
}
