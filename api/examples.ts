import { absentAssistant } from '../evals/assistant.ts';
import { Contest } from '../evals/contest.ts';
import type { SuiteReport } from '../evals/report/report.ts';
import { Caller } from '../models/caller.ts';
import type { Database } from '../store/database.ts';
import { evidenceOf } from '../store/evidence.ts';
import { storedLedger } from '../store/ledger.ts';
import type { Rollout } from '../store/rollouts.ts';
import { releaseById, suiteByVersion } from '../store/suites.ts';

/** Looks up the text behind the suite step's evidence. It calls no model. */
export async function examplesOf(db: Database, rollout: Rollout): Promise<object[]> {
  const gates = (await evidenceOf(db, [rollout.id])).map(({ gate }): Partial<SuiteReport> => gate as SuiteReport);
  const ids = gates.findLast(({ releases }) => releases)?.releases;
  if (!ids?.baseline.id || !ids.candidate.id) return [];
  const contest = await Contest.recall({
    suite: { ...(await suiteByVersion(db, rollout.versionId)), calibration: [] },
    baseline: absentAssistant(ids.baseline.id, await releaseById(db, rollout.baselineId), ''),
    candidate: absentAssistant(ids.candidate.id, await releaseById(db, rollout.candidateId), ''),
    judge: rollout.judgeId ? new Caller(await releaseById(db, rollout.judgeId)) : undefined,
    ledger: storedLedger(db),
    now: rollout.startedAt.getTime(),
  });
  return contest.examples;
}
