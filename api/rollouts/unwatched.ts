import {
  LEASE_LAPSED_ADVICE,
  type Unwatched,
  WORKFLOW_LOST,
  WORKFLOW_LOST_ADVICE,
} from '../../rollout/status/unwatched.ts';
import type { Database } from '../../store/database.ts';
import { addNotice } from '../../store/notices/notices.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { loadWatchStatus, type WatchStatus } from '../../store/temporal-namespace.ts';

/** Null for a rollout that has ended, or that its workflow is looking after. */
export function unwatchedOf({ suite, ending }: Rollout, oversight: WatchStatus[]): Unwatched | null {
  const { leaseUntil = null, foreignNamespace = null } = oversight.find((one) => one.suite === suite) ?? {};
  const workflowLost = foreignNamespace !== null;
  const lapsed = leaseUntil !== null && leaseUntil.getTime() <= Date.now();
  if (ending || !(workflowLost || lapsed)) return null;
  return { workflowLost, leaseUntil: leaseUntil?.toISOString() ?? null, lapsed };
}

/** Only the API can say this, since the workflow that would is not running. */
export async function reportUnwatched(db: Database, open: Rollout[]): Promise<void> {
  const oversight = await loadWatchStatus(db);
  for (const rollout of open) {
    const { id, suite } = rollout;
    const { workflowLost, leaseUntil, lapsed } = unwatchedOf(rollout, oversight) ?? {};
    const alert = (key: string, text: string): Promise<void> =>
      addNotice(db, { key: `${id}:${key}`, kind: 'alert', suite, rolloutId: id, text: `${suite}: ${text}` });
    if (workflowLost) {
      const canary = leaseUntil && !lapsed ? ' Until its share lapses, the canary is live and is not judged.' : '';
      await alert(
        `workflow-lost:${oversight[0]?.foreignNamespace}`,
        `${WORKFLOW_LOST}. ${WORKFLOW_LOST_ADVICE}${canary}`,
      );
    }
    if (lapsed) {
      const text = 'the canary has lapsed, since nothing has looked at it, and all traffic is on the baseline.';
      await alert(`lapsed:${leaseUntil}`, workflowLost ? text : `${text} ${LEASE_LAPSED_ADVICE}`);
    }
  }
}
