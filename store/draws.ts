import { type RawBuilder, sql } from 'kysely';
import type { Conversation } from '../models/conversation.ts';
import type { Arm } from '../models/route.ts';
import type { Database } from './database.ts';
import type { Sample } from './samples.ts';

export interface Draw {
  look: number;
  arm: Arm;
  /** When the conversation was last heard from. */
  from: number;
  to: number;
  /** How long before `to` it must have gone quiet, unless it is complete. */
  settleMs: number;
  limit: number;
}

/** The conversations that could be drawn and have not been, as `c`. */
function undrawn({ rollout, step }: Sample, { arm, from, to, settleMs }: Draw): RawBuilder<unknown> {
  const served =
    step === 'canary'
      ? sql`c.rollout_id = ${rollout.id} and c.arm = ${arm}`
      : sql`coalesce(c.release_id, ${rollout.baselineId}) = ${rollout.baselineId}`;
  return sql`
    from conversation c
    where c.suite = ${rollout.suite} and ${served}
      and c.at between ${new Date(from)} and ${new Date(to)} and (c.complete or c.at <= ${new Date(to - settleMs)})
      and not exists (select from sample s where s.rollout_id = ${rollout.id} and s.step = ${step} and s.conversation_id = c.id)`;
}

/** At random, and the same on a retry. */
const shuffled = ({ rollout }: Sample): RawBuilder<unknown> => sql`hashtextextended(${rollout.id} || c.id, 0)`;

async function add(
  db: Database,
  { rollout, step }: Sample,
  { look, arm, limit }: Draw,
  ordered: RawBuilder<unknown>,
): Promise<Date[]> {
  const { rows } = await sql<{ at: Date }>`
    with drawn as (${ordered} limit ${Math.max(0, limit)}),
    added as (
      insert into sample (rollout_id, step, conversation_id, look, arm)
      select ${rollout.id}, ${step}, id, ${look}, ${arm} from drawn
      on conflict do nothing
    )
    select at from drawn`.execute(db);
  return rows.map(({ at }) => at);
}

/** Adds conversations at random, and returns when each was last heard from. */
export function draw(db: Database, sample: Sample, wanted: Draw): Promise<Date[]> {
  return add(db, sample, wanted, sql`select c.id, c.at ${undrawn(sample, wanted)} order by ${shuffled(sample)}`);
}

/**
 * Fills the categories level, the one that the sample has least of first, so that a rare one gives all it has.
 * `held` says how many the sample has of each. Conversations in none of those come last. With `level`, none is filled past it.
 */
export async function drawByCategory(
  db: Database,
  sample: Sample,
  wanted: Draw,
  held: Record<string, number>,
  level?: number,
): Promise<void> {
  const place = sql`(${JSON.stringify(held)}::jsonb ->> c.category)::int + row_number() over (partition by c.category order by ${shuffled(sample)})`;
  const within = level === undefined ? sql`true` : sql`place <= ${level}`;
  await add(
    db,
    sample,
    wanted,
    sql`select id, at from (select c.id, c.at, ${place} as place ${undrawn(sample, wanted)}) c where ${within} order by place nulls last, ${shuffled(sample)}`,
  );
}

/** Some of those that could be drawn and are in none of the categories. */
export async function uncategorised(
  db: Database,
  sample: Sample,
  wanted: Draw,
  categories: string[],
): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`
    select c.id ${undrawn(sample, wanted)} and coalesce(c.category, '') != all(${categories})
    order by ${shuffled(sample)} limit ${Math.max(0, wanted.limit)}`.execute(db);
  return rows.map(({ id }) => id);
}

export async function saveCategory(db: Database, { suite, id }: Conversation, category: string): Promise<void> {
  await db.updateTable('conversation').set({ category }).where('suite', '=', suite).where('id', '=', id).execute();
}
