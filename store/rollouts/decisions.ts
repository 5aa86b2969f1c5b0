import type { Decision, DecisionResult } from '../../rollout/decisions.ts';
import { isLiveStep } from '../../rollout/live.ts';
import type { Database } from '../database.ts';
import { saveEnding } from '../routes/routes.ts';
import { alreadyEnded, type StoredDecision, saveDecisionOutcome } from './decision-outcomes.ts';
import { latestSwitch, openRollouts, type Rollout, saveRolloutState, withLockedRollout } from './rollouts.ts';

export function decisionsOf(db: Database, rolloutIds: string[]): Promise<StoredDecision[]> {
  return db.selectFrom('decision').selectAll().where('rolloutId', 'in', rolloutIds).orderBy('at').execute();
}

export function findDecision(db: Database, rolloutId: string, id: string): Promise<StoredDecision | undefined> {
  return db
    .selectFrom('decision')
    .selectAll()
    .where('rolloutId', '=', rolloutId)
    .where('id', '=', id)
    .executeTakeFirst();
}

interface Handling {
  refusal: string | undefined;
  /** Whether the workflow has yet to hear of it. */
  signal: boolean;
}

/** Stores a decision once. An abort or a rollback takes effect in the same transaction, so it needs no worker. */
export function submitDecision(
  db: Database,
  rolloutId: string,
  decision: Decision,
  handling: Handling,
): Promise<StoredDecision> {
  return withLockedRollout(db, rolloutId, (tx, rollout) => submitDecisionLocked(tx, rollout, decision, handling));
}

/** The same, for a caller that holds the route's lock. */
export async function submitDecisionLocked(
  tx: Database,
  rollout: Rollout,
  decision: Decision,
  handling: Handling,
): Promise<StoredDecision> {
  return (await findDecision(tx, rollout.id, decision.id)) ?? store(tx, rollout, decision, handling);
}

async function store(
  tx: Database,
  rollout: Rollout,
  decision: Decision,
  { refusal, signal }: Handling,
): Promise<StoredDecision> {
  const stored = await tx
    .insertInto('decision')
    .values({ ...decision, rolloutId: rollout.id, at: new Date(decision.at), outcome: 'pending' })
    .returningAll()
    .executeTakeFirstOrThrow();
  const stops = decision.kind === 'abort' || decision.kind === 'rollback';
  const refused =
    refusal ?? (stops ? await returnToBaseline(tx, rollout, decision) : rollout.ending && alreadyEnded(rollout.ending));
  if (refused) return saveDecisionOutcome(tx, stored, 'refused', refused);
  if (signal) await tx.insertInto('outbox').values({ rolloutId: rollout.id, decisionId: decision.id }).execute();
  return stops ? saveDecisionOutcome(tx, stored, 'accepted', 'All traffic is on the baseline.') : stored;
}

/** Returns why an abort or a rollback is refused, or undefined once it is done. */
async function returnToBaseline(tx: Database, rollout: Rollout, decision: Decision): Promise<string | undefined> {
  const { kind, by, reason } = decision;
  const { id, suite, ending, place } = rollout;
  if (ending === 'switched') {
    const latest = await latestSwitch(tx, suite);
    if (latest?.id !== id) return `${latest?.id} has switched ${suite} since. Roll that one back first.`;
    // A newer rollout is measuring against the release that is being withdrawn.
    const abort: Decision = {
      ...decision,
      kind: 'abort',
      step: undefined,
      evidence: undefined,
      reason: `its baseline was rolled back, in ${id}.`,
    };
    for (const newer of await openRollouts(tx, suite))
      await store(tx, newer, abort, { refusal: undefined, signal: true });
  } else if (ending) {
    return `The rollout has already ended as ${ending}, with traffic off the candidate.`;
  }
  const rolledBack = ending === 'switched' || (kind === 'rollback' && place !== null && isLiveStep(place.step));
  const because = `${by} ${rolledBack ? 'rolled it back' : 'aborted it'}${reason ? `: ${reason}` : '.'}`;
  await saveEnding(tx, rollout, rolledBack ? 'rolled_back' : 'aborted', because, by);
  return undefined;
}

/** Returns whether the decision stands. It does not if the rollout ended while the workflow was ruling on it. */
export function saveDecisionResult(
  db: Database,
  rolloutId: string,
  decisionId: string,
  { answer: text, place }: DecisionResult,
): Promise<boolean> {
  return withLockedRollout(db, rolloutId, async (tx) => {
    const stored = await findDecision(tx, rolloutId, decisionId);
    if (stored?.outcome !== 'pending') return stored?.outcome === 'accepted';
    if (place) await saveRolloutState(tx, rolloutId, place);
    await saveDecisionOutcome(tx, stored, place ? 'accepted' : 'refused', text);
    return place !== undefined;
  });
}
