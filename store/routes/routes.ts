import { sql } from 'kysely';
import { withKey } from '../../providers/keys.ts';
import type { Ending } from '../../rollout/state.ts';
import type { Route } from '../../traffic/route.ts';
import { recordAudit, SYSTEM_ACTOR } from '../audit.ts';
import type { Database } from '../database.ts';
import { addNotice } from '../notices/notices.ts';
import { alreadyEnded, saveDecisionOutcome } from '../rollouts/decision-outcomes.ts';
import { type Rollout, withLockedRollout } from '../rollouts/rollouts.ts';
import { keysBySuite } from '../suites/keys.ts';
import { knownPrompts, releaseById } from '../suites/suites.ts';

const NOTICE_KINDS = {
  switched: 'switch',
  rolled_back: 'rollback',
  rejected: 'gate_failed',
  aborted: 'ended',
  expired: 'ended',
} as const;

export async function loadRoutes(db: Database): Promise<Route[]> {
  const rows = await db
    .selectFrom('route')
    .innerJoin('release as baseline', 'baseline.id', 'route.baselineId')
    .innerJoin('suite', 'suite.name', 'route.suite')
    .innerJoin('suiteVersion', 'suiteVersion.id', 'suite.versionId')
    .leftJoin('model', (join) =>
      join.onRef('model.baseUrl', '=', 'baseline.baseUrl').onRef('model.name', '=', 'baseline.model'),
    )
    .leftJoin('rollout', 'rollout.id', 'route.canaryId')
    .leftJoin('release as candidate', 'candidate.id', 'rollout.candidateId')
    .leftJoin('rollout as open', (join) => join.onRef('open.suite', '=', 'route.suite').on('open.ending', 'is', null))
    .leftJoin('suiteVersion as frozen', 'frozen.id', 'open.versionId')
    .select(['route.suite', 'baseline.content as baseline', 'candidate.content as candidate'])
    .select(['route.canaryId as rolloutId', 'rollout.percent', 'route.leaseUntil', 'suiteVersion.config', 'model.gone'])
    .select(['suiteVersion.ownText', 'frozen.ownText as frozenText'])
    .select('rollout.deadlines')
    .orderBy('route.suite')
    .execute();
  const known = await knownPrompts(db);
  const keysOf = await keysBySuite(db);
  return rows.map(({ suite, baseline, candidate, rolloutId, percent, leaseUntil, config, gone, ...rest }) => ({
    suite,
    baseline: withKey(baseline, keysOf(suite)),
    keys: keysOf(suite),
    ...(gone && { baselineGone: true }),
    redact: config.traffic.redact,
    knownPrompts: known.get(suite) ?? [],
    ownText: [...new Set([...rest.ownText, ...(rest.frozenText ?? [])])],
    ...(rolloutId &&
      candidate &&
      percent &&
      leaseUntil && {
        canary: {
          rolloutId,
          candidate: withKey(candidate, keysOf(suite)),
          percent,
          leaseUntil: leaseUntil.getTime(),
          deadlines: rest.deadlines ?? undefined,
        },
      }),
  }));
}

/**
 * Starts or renews a canary, and returns when it began. Only an open rollout owns the route, so a late retry changes nothing.
 */
export function leaseCanary(db: Database, id: string, ms: number, now = Date.now()): Promise<number> {
  return withLockedRollout(db, id, async (tx, { suite, ending, canarySince }) => {
    if (ending) return now;
    const leaseUntil = sql<Date>`clock_timestamp() + make_interval(secs => ${ms / 1000})`;
    await tx.updateTable('route').set({ canaryId: id, leaseUntil }).where('suite', '=', suite).execute();
    if (!canarySince)
      await tx
        .updateTable('rollout')
        .set({ canarySince: new Date(now) })
        .where('id', '=', id)
        .execute();
    return canarySince?.getTime() ?? now;
  });
}

export function endRollout(db: Database, id: string, ending: Ending, because: string): Promise<Ending> {
  return withLockedRollout(db, id, (tx, rollout) => endIfOpen(tx, rollout, ending, because));
}

/** Returns how the rollout ended, which is otherwise if it had already. The caller holds the route's lock. */
export async function endIfOpen(tx: Database, rollout: Rollout, ending: Ending, because: string): Promise<Ending> {
  if (!rollout.ending) await saveEnding(tx, rollout, ending, because, SYSTEM_ACTOR);
  return rollout.ending ?? ending;
}

/** The only write that ends a rollout or changes a baseline. The caller holds the route's lock. */
export async function saveEnding(
  tx: Database,
  rollout: Rollout,
  ending: Ending,
  because: string,
  actor: string,
): Promise<void> {
  const { id, suite } = rollout;
  const baselineId = ending === 'switched' ? rollout.candidateId : rollout.baselineId;
  await tx
    .updateTable('route')
    .set({ baselineId, canaryId: null, leaseUntil: null })
    .where('suite', '=', suite)
    .execute();
  await tx
    .updateTable('rollout')
    .set({ ending, endedBecause: because, endedAt: new Date() })
    .where('id', '=', id)
    .execute();
  const unanswered = tx.selectFrom('decision').selectAll().where('rolloutId', '=', id).where('outcome', '=', 'pending');
  for (const decision of await unanswered.where('kind', 'not in', ['abort', 'rollback']).execute()) {
    await saveDecisionOutcome(tx, decision, 'refused', alreadyEnded(ending));
  }
  await recordAudit(tx, actor, `rollout.${ending}`, id, { because, baselineId });
  const [baseline, candidate] = [await releaseById(tx, rollout.baselineId), await releaseById(tx, rollout.candidateId)];
  // A person's reason stays on the record, since it could quote a customer.
  const why = actor === SYSTEM_ACTOR ? because : `That was ${actor}'s decision.`;
  const live = ending === 'switched' ? candidate : baseline;
  const files =
    ending === 'switched' || rollout.ending === 'switched'
      ? ` The project's files, as applied, should name ${live.model}.`
      : '';
  const text = `${suite}: the rollout from ${baseline.model} to ${candidate.model} ended as ${ending}. ${why}${files}`;
  await addNotice(tx, { key: `${id}:${ending}`, kind: NOTICE_KINDS[ending], suite, rolloutId: id, text });
}
