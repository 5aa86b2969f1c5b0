import { deadlinesDiffer, deadlinesFrom } from '../../evals/canary/deadlines.ts';
import type { Database } from '../../store/database.ts';
import { evidenceOf } from '../../store/rollouts/evidence.ts';
import { baselineLatencies, saveDeadlines } from '../../store/rollouts/guardrails.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { configByVersion } from '../../store/suites/suites.ts';
import type { HedgeDeadlines } from '../../traffic/route.ts';

export async function measureDeadlines(db: Database, rollout: Rollout): Promise<HedgeDeadlines> {
  const ratio = (await configByVersion(db, rollout.versionId)).rollout.canary.max_latency_ratio;
  return deadlinesFrom(await baselineLatencies(db, rollout, Date.now()), ratio, await evidenceOf(db, [rollout.id]));
}

/** Deadlines are stored with the rollout, so that all gateways use the same ones, even one that has just started. */
export async function refreshDeadlines(db: Database, rollout: Rollout): Promise<void> {
  const deadlines = await measureDeadlines(db, rollout);
  if (!rollout.deadlines || deadlinesDiffer(rollout.deadlines, deadlines))
    await saveDeadlines(db, rollout.id, deadlines);
}
