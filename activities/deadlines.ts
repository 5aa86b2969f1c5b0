import { deadlinesFrom, haveMoved } from '../evals/canary/deadlines.ts';
import type { Deadlines } from '../models/route.ts';
import type { Database } from '../store/database.ts';
import { evidenceOf } from '../store/evidence.ts';
import { baselineTimes, saveDeadlines } from '../store/guardrails.ts';
import type { Rollout } from '../store/rollouts.ts';
import { configByVersion } from '../store/suites.ts';

export async function measureDeadlines(db: Database, rollout: Rollout): Promise<Deadlines> {
  const ratio = (await configByVersion(db, rollout.versionId)).rollout.canary.max_latency_ratio;
  return deadlinesFrom(await baselineTimes(db, rollout, Date.now()), ratio, await evidenceOf(db, [rollout.id]));
}

/** They are stored with the rollout, so that every gateway has the same ones, also one that has just started. */
export async function refreshDeadlines(db: Database, rollout: Rollout): Promise<void> {
  const deadlines = await measureDeadlines(db, rollout);
  if (!rollout.deadlines || haveMoved(rollout.deadlines, deadlines)) await saveDeadlines(db, rollout.id, deadlines);
}
