import { Suite } from '../../project/schema/suite.ts';
import type { Release } from '../../providers/release.ts';
import { withdrawalReason } from '../../providers/retirement/availability.ts';
import type { ModelApi } from '../../providers/wires/apis.ts';
import type { ModelAvailability } from '../../rollout/start/preflight.ts';
import { countApprovers, type RolloutProposal } from '../../rollout/start/preflight.ts';
import { checkWithdrawal } from '../../runtime/withdrawal.ts';
import { listPeople } from '../../store/access/people.ts';
import { listTokens } from '../../store/access/tokens.ts';
import type { Database } from '../../store/database.ts';
import { loadModelStatus } from '../../store/models/status.ts';

interface ProposedReleases {
  baseline: Release;
  candidate: Release;
  judge: Release | undefined;
  /** Why the baseline is no longer served, if it is not. */
  baselineWithdrawn: string | undefined;
}

/** Loads what `preflight` needs to know about the models and the approvers. */
export async function loadProposal(
  db: Database,
  suite: Suite,
  { baseline, candidate, judge, baselineWithdrawn }: ProposedReleases,
  { startedBy, maxMs }: { startedBy: string; maxMs: number },
): Promise<RolloutProposal> {
  const name = suite.config.suite;
  const { retiresOn } = await loadModelStatus(db, name, baseline);
  const tokens = (await listTokens(db)).filter(({ live }) => live).map(({ name, role }) => ({ name, roles: [role] }));
  return {
    suite,
    baseline: { model: baseline.model, retiresOn, withdrawn: baselineWithdrawn },
    candidate: await loadModelAvailability(db, name, candidate, suite.config.api),
    judge: judge && (await loadModelAvailability(db, name, judge)),
    maxMs,
    approvers: countApprovers(suite, startedBy, [...tokens, ...(await listPeople(db))]),
    now: Date.now(),
  };
}

/** Asks the provider only when the stored status says that the model is withdrawn, since it may be back. */
async function loadModelAvailability(
  db: Database,
  suite: string,
  release: Release,
  api?: ModelApi,
): Promise<ModelAvailability> {
  const { model } = release;
  const status = await loadModelStatus(db, suite, release);
  const storedReason = withdrawalReason(model, { unscored: '' }, status, Date.now());
  return {
    model,
    retiresOn: status.retiresOn,
    withdrawn: storedReason && (await checkWithdrawal(db, suite, release, api)),
  };
}
