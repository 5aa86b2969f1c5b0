import { sql } from 'kysely';
import type { Outcome, Tally } from '../evals/gates/tally.ts';
import type { Step } from '../evals/rollout.ts';
import type { Conversation } from '../models/conversation.ts';
import type { Arm } from '../models/route.ts';
import { conversationFrom } from './conversations.ts';
import type { Database } from './database.ts';
import type { Rollout } from './rollouts.ts';

/** The conversations that one step of one rollout has drawn. */
export interface Sample {
  rollout: Pick<Rollout, 'id' | 'suite' | 'baselineId'>;
  step: Step;
}

export interface Draw {
  look: number;
  arm: Arm;
  /** When the conversation was last heard from. */
  from: number;
  to: number;
  limit: number;
}

/** Adds conversations at random, and returns when each was last heard from. */
export async function draw(
  db: Database,
  { rollout, step }: Sample,
  { look, arm, from, to, limit }: Draw,
): Promise<Date[]> {
  const source =
    step === 'canary'
      ? sql`c.rollout_id = ${rollout.id} and c.arm = ${arm}`
      : sql`coalesce(c.release_id, ${rollout.baselineId}) = ${rollout.baselineId}`;
  const { rows } = await sql<{ at: Date }>`
    with drawn as (
      select c.id, c.at from conversation c
      where c.suite = ${rollout.suite} and ${source} and c.at between ${new Date(from)} and ${new Date(to)}
        and not exists (
          select from sample s where s.rollout_id = ${rollout.id} and s.step = ${step} and s.conversation_id = c.id)
      order by hashtextextended(${rollout.id} || c.id, 0)
      limit ${Math.max(0, limit)}
    ), added as (
      insert into sample (rollout_id, step, conversation_id, look, arm)
      select ${rollout.id}, ${step}, id, ${look}, ${arm} from drawn
      on conflict do nothing
    )
    select at from drawn`.execute(db);
  return rows.map(({ at }) => at);
}

/** A conversation that passed and then went on is judged again, once it has settled. */
export async function reopenResumed(db: Database, { rollout, step }: Sample, settledBy: number): Promise<void> {
  await sql`
    update sample s set outcome = 'unscored' from conversation c
    where s.rollout_id = ${rollout.id} and s.step = ${step} and s.outcome = 'pass'
      and c.suite = ${rollout.suite} and c.id = s.conversation_id and c.at > s.as_of and c.at <= ${new Date(settledBy)}`.execute(
    db,
  );
}

export async function unscoredIds(db: Database, { rollout, step }: Sample): Promise<string[]> {
  const rows = await db
    .selectFrom('sample')
    .select('conversationId')
    .where('rolloutId', '=', rollout.id)
    .where('step', '=', step)
    .where('outcome', '=', 'unscored')
    .execute();
  return rows.map(({ conversationId }) => conversationId);
}

export interface Drawn {
  conversation: Conversation;
  /** Set if an earlier try got as far as classifying it. */
  category: string | null;
}

export async function drawnConversation(
  db: Database,
  { rollout, step }: Sample,
  id: string,
): Promise<Drawn | undefined> {
  const row = await db
    .selectFrom('sample as s')
    .innerJoin('conversation as c', 'c.id', 's.conversationId')
    .selectAll('c')
    .select('s.category as classified')
    .where('s.rolloutId', '=', rollout.id)
    .where('s.step', '=', step)
    .where('c.suite', '=', rollout.suite)
    .where('c.id', '=', id)
    .executeTakeFirst();
  if (!row) return undefined;
  const { classified, ...conversation } = row;
  return { conversation: conversationFrom(conversation), category: classified };
}

export interface Score {
  outcome: Outcome;
  category?: string;
  faulted?: Arm;
  divergences?: number;
  detail: object;
}

/** The first score stands, so a rival attempt cannot change it. */
export async function saveScore(
  db: Database,
  { rollout, step }: Sample,
  { id, at }: Conversation,
  score: Score,
): Promise<void> {
  await db
    .updateTable('sample')
    .set({ ...score, asOf: new Date(at), detail: JSON.stringify(score.detail) })
    .where('rolloutId', '=', rollout.id)
    .where('step', '=', step)
    .where('conversationId', '=', id)
    .where('outcome', '=', 'unscored')
    .execute();
}

export function talliesOf(db: Database, { rollout, step }: Sample): Promise<Tally[]> {
  const alike = ['look', 'arm', 'category', 'outcome', 'faulted'] as const;
  return db
    .selectFrom('sample')
    .select([...alike, sql<number>`sum(divergences)::int`.as('divergences'), sql<number>`count(*)::int`.as('count')])
    .where('rolloutId', '=', rollout.id)
    .where('step', '=', step)
    .groupBy(alike)
    .execute();
}
