import { filesToChange } from '../../project/changes/files-to-change.ts';
import { choicesFor, largerShareFor } from '../../rollout/status/choices.ts';
import { headlineOf } from '../../rollout/status/headline.ts';
import { nextActionFor } from '../../rollout/status/next-action.ts';
import type { Identity } from '../../store/access/tokens.ts';
import type { Database } from '../../store/database.ts';
import { noticesOf } from '../../store/notices/notices.ts';
import type { StoredDecision } from '../../store/rollouts/decision-outcomes.ts';
import { decisionsOf } from '../../store/rollouts/decisions.ts';
import { type Evidence, evidenceOf } from '../../store/rollouts/evidence.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { spendOfRollout } from '../../store/spend.ts';
import { configByVersion, loadDeployedReleases, releaseById, releasesById } from '../../store/suites/suites.ts';
import { loadWatchStatus } from '../../store/temporal-namespace.ts';
import { groupBy } from '../../util/lists.ts';
import { loadRollbackTarget } from './rollback-target.ts';
import type { DecisionView, GateView, RolloutReport, RolloutView } from './schemas.ts';
import { loadDifferingWrites } from './shadow-writes.ts';
import { unwatchedOf } from './unwatched.ts';

const iso = (time: Date | number): string => new Date(time).toISOString();

export async function loadRolloutView(
  db: Database,
  rollout: Rollout,
  caller: Identity,
  conversationsWithWrites = 5,
): Promise<RolloutView> {
  const view = (await viewer(db, [rollout], caller))(rollout);
  return {
    ...view,
    writes: view.step === 'suite' ? [] : await loadDifferingWrites(db, rollout, conversationsWithWrites),
  };
}

export async function loadRolloutViews(db: Database, rollouts: Rollout[], caller: Identity): Promise<RolloutView[]> {
  return rollouts.length === 0 ? [] : rollouts.map(await viewer(db, rollouts, caller));
}

export async function loadRolloutReport(
  db: Database,
  rollout: Rollout,
  caller: Identity,
  writes?: number,
): Promise<RolloutReport> {
  const { gate, rollout: timing, runs_per_case } = await configByVersion(db, rollout.versionId);
  return {
    ...(await loadRolloutView(db, rollout, caller, writes ?? timing.shadow.sample)),
    releases: {
      baseline: await releaseById(db, rollout.baselineId, rollout.suite),
      candidate: await releaseById(db, rollout.candidateId, rollout.suite),
      judge: rollout.judgeId ? await releaseById(db, rollout.judgeId, rollout.suite) : null,
    },
    rules: { gate, rollout: timing, runs_per_case },
    spend: await spendOfRollout(db, rollout.id),
    evidence: (await evidenceOf(db, [rollout.id])).map(gateView),
  };
}

export function decisionView({ rolloutId: _rolloutId, at, ...decision }: StoredDecision): DecisionView {
  return { ...decision, at: iso(at) };
}

function gateView({ id, step, at, gate }: Evidence): GateView {
  return { ...gate, step, evidence: id, at: iso(at) };
}

/** Loads what some rollouts refer to, in one query a table. */
async function viewer(db: Database, rollouts: Rollout[], caller: Identity): Promise<(rollout: Rollout) => RolloutView> {
  const ids = rollouts.map(({ id }) => id);
  const byRollout = <T extends { rolloutId: string | null }>(rows: T[]): Map<string, T[]> =>
    groupBy(rows, ({ rolloutId }) => rolloutId ?? '');
  const [evidence, decisions, notices, oversight, releases] = await Promise.all([
    evidenceOf(db, ids).then(byRollout),
    decisionsOf(db, ids).then(byRollout),
    noticesOf(db, ids).then(byRollout),
    loadWatchStatus(db),
    releasesById(
      db,
      rollouts.flatMap(({ baselineId, candidateId }) => [baselineId, candidateId]),
    ),
  ]);

  const moved = rollouts
    .filter(({ ending }) => ending === 'switched' || ending === 'rolled_back')
    .map(({ suite }) => suite);
  const deployed = new Map(
    await Promise.all(
      [...new Set(moved)].map(
        async (suite) =>
          [
            suite,
            { ...(await loadDeployedReleases(db, suite)), wayBack: await loadRollbackTarget(db, suite) },
          ] as const,
      ),
    ),
  );

  return (rollout) => {
    const { id, suite, percent, startedBy, place, ending, endedAt, endedBecause } = rollout;
    const state = ending ?? place?.state ?? 'running';
    const verdicts = published(rollout, evidence.get(id) ?? []);
    const view = {
      id,
      suite,
      baseline: releases.get(rollout.baselineId)?.model ?? rollout.baselineId,
      candidate: releases.get(rollout.candidateId)?.model ?? rollout.candidateId,
      step: place?.step ?? 'suite',
      state,
      percent,
      startedBy,
      startedAt: iso(rollout.startedAt),
      retestOf: rollout.retestOf,
      emergency: rollout.plan.emergency,
      warnings: rollout.warnings,
      ended: endedAt && { at: iso(endedAt), because: endedBecause ?? '' },
      unwatched: unwatchedOf(rollout, oversight),
      progress: ending ? null : progressOf(rollout),
      gates: Object.fromEntries(verdicts.map((one) => [one.step, gateView(one)])),
      decisions: (decisions.get(id) ?? []).map(decisionView),
      notices: (notices.get(id) ?? []).map(({ text, at }) => ({ text, at: iso(at) })),
    };
    const now = deployed.get(suite);
    const current = now?.live.id === (ending === 'switched' ? rollout.candidateId : rollout.baselineId);
    const changes = now && current ? filesToChange(now.config, now.inFiles, now.live) : [];
    const subject = {
      ...view,
      serving: ending === 'switched' && current,
      wayBack: now?.wayBack?.rollout === id ? now.wayBack : null,
    };
    return {
      ...subject,
      headline: headlineOf(subject),
      next: nextActionFor(subject, rollout, { current, changes }),
      choices: choicesFor(subject, rollout, caller, Date.now()),
      largerShare: largerShareFor(subject, rollout, caller, Date.now()),
    };
  };
}

/** A verdict is stored a moment before the workflow waits on it. Shown then, it would invite an approval that is early. */
function published({ place, ending }: Rollout, evidence: Evidence[]): Evidence[] {
  return ending ? evidence : evidence.filter(({ look }) => look <= (place?.seen ?? 0));
}

function progressOf({ place, progress }: Rollout): RolloutView['progress'] {
  if (!place || (place.state !== 'running' && place.step !== 'canary')) return null;
  const own = progress?.step === place.step ? progress : undefined;
  return {
    done: own?.done ?? 0,
    total: own?.total ?? 0,
    at: own ? iso(own.at) : null,
    since: iso(place.since),
    until: iso(place.until),
    sofar: own?.sofar ?? null,
  };
}
