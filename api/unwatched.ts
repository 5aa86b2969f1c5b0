import { AFTER_LAPSE, AFTER_LOSS, type Unwatched, WORKFLOW_LOST } from '../rollout/watch.ts';
import type { Database } from '../store/database.ts';
import { foreignNamespace } from '../store/namespace.ts';
import { addNotice } from '../store/notices.ts';
import type { Rollout } from '../store/rollouts.ts';
import { canaryLeases } from '../store/routes.ts';

/** Gives null for a rollout that has ended, or that its workflow is looking after. */
export async function loadUnwatched(db: Database): Promise<(rollout: Rollout) => Unwatched | null> {
  const [foreign, leases] = await Promise.all([foreignNamespace(db), canaryLeases(db)]);
  return ({ id, ending }) => {
    const lease = leases.get(id);
    const [workflowLost, lapsed] = [foreign !== undefined, lease !== undefined && lease.getTime() <= Date.now()];
    return !ending && (workflowLost || lapsed)
      ? { workflowLost, leaseUntil: lease?.toISOString() ?? null, lapsed }
      : null;
  };
}

/** Only the API can say this, since the workflow that would is not running. */
export async function reportUnwatched(db: Database, open: Rollout[]): Promise<void> {
  const unwatchedOf = await loadUnwatched(db);
  for (const rollout of open) {
    const { id, suite } = rollout;
    const { workflowLost, leaseUntil, lapsed } = unwatchedOf(rollout) ?? {};
    const alert = (key: string, text: string): Promise<void> =>
      addNotice(db, { key: `${id}:${key}`, kind: 'alert', suite, rolloutId: id, text: `${suite}: ${text}` });
    if (workflowLost) {
      const canary = leaseUntil && !lapsed ? ' Until its share lapses, the canary is live and is not judged.' : '';
      await alert(`workflow-lost:${await foreignNamespace(db)}`, `${WORKFLOW_LOST}. ${AFTER_LOSS}${canary}`);
    }
    if (lapsed) {
      const text = 'the canary has lapsed, since nothing has looked at it, and all traffic is on the baseline.';
      await alert(`lapsed:${leaseUntil}`, workflowLost ? text : `${text} ${AFTER_LAPSE}`);
    }
  }
}
