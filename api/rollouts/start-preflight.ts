import type { Release } from '../../providers/release.ts';
import { withdrawalReason } from '../../providers/retirement/availability.ts';
import { allowedRoles } from '../../rollout/roles.ts';
import type { ModelAvailability } from '../../rollout/start/preflight.ts';
import { checkWithdrawal } from '../../runtime/withdrawal.ts';
import { listPeople } from '../../store/access/people.ts';
import { listTokens } from '../../store/access/tokens.ts';
import type { Database } from '../../store/database.ts';
import { loadModelStatus } from '../../store/models/status.ts';

/** The provider is asked only when the record says that the model has gone, since it may be back. */
export async function loadModelAvailability(db: Database, suite: string, release: Release): Promise<ModelAvailability> {
  const { model } = release;
  const fate = await loadModelStatus(db, suite, release);
  const onRecord = withdrawalReason(model, { unscored: '' }, fate, Date.now());
  return { model, retiresOn: fate.retiresOn, withdrawn: onRecord && (await checkWithdrawal(db, suite, release)) };
}

export async function countApprovers(db: Database, except: string | undefined): Promise<number> {
  const tokens = (await listTokens(db)).flatMap(({ name, role, live }) => (live ? { name, roles: [role] } : []));
  const names = [...tokens, ...(await listPeople(db))]
    .filter(({ roles }) => allowedRoles('approve').some((role) => roles.includes(role)))
    .map(({ name }) => name.toLowerCase());
  return new Set(names.filter((name) => name !== except?.toLowerCase())).size;
}
