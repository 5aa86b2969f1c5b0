import { type RawBuilder, sql } from 'kysely';
import type { Conversation } from '../../traffic/conversation.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import type { Database } from '../database.ts';
import type { Sample } from './sample.ts';

/** The stratum of those that have no text to be classified by. No category can have this name. */
export const TEXTLESS = '(textless)';

/** When a conversation was last heard from. Both ends are included. */
export interface Period {
  from: number;
  to: number;
}

export interface DrawRequest extends Period {
  look: number;
  arm: Arm;
  /** How long before `to` it must have gone quiet, unless it is complete. */
  settleMs: number;
  /** One that began before this is drawn though it has not gone quiet, since it may never. */
  longSince?: number;
  limit: number;
}

/**
 * The conversations that could be drawn and have not been, as `c`. `offset 0` makes it one look-up for each: the statistics
 * know nothing of a new rollout, and as a join it would read the whole sample for each.
 */
function undrawn({ rollout, step }: Sample, { arm, from, to, settleMs, longSince }: DrawRequest): RawBuilder<unknown> {
  const served =
    step === 'canary'
      ? sql`c.rollout_id = ${rollout.id} and c.arm = ${arm}`
      : sql`coalesce(c.release_id, ${rollout.baselineId}) = ${rollout.baselineId}`;
  const long = longSince === undefined ? undefined : sql`c.began_at <= ${new Date(longSince)}`;
  return sql`
    from conversation c
    where c.suite = ${rollout.suite} and ${served}
      and ${settledIn({ from, to }, to - settleMs, long)}
      and not exists (select from sample s where s.rollout_id = ${rollout.id} and s.step = ${step} and s.conversation_id = c.id offset 0)`;
}

/** Every draw, in a rollout or between them, takes the lowest lots of `c`: at random, and the same on a retry. */
export const randomKey = (seed: string): RawBuilder<number> =>
  sql`(hashtextextended(${seed} || c.id, 0) / 2 ^ 64 + 0.5)`;

/** Its place by lot among the conversations of its stratum, from 1. */
export const randomRank = (seed: string, stratum: RawBuilder<unknown>): RawBuilder<number> =>
  sql`row_number() over (partition by ${stratum} order by ${randomKey(seed)})`;

/** Whether `c` was last heard from within the period, and will not go on, or is `otherwise` ready. */
export function settledIn(
  { from, to }: Period,
  quietSince: number,
  otherwise: RawBuilder<unknown> = sql`false`,
): RawBuilder<boolean> {
  return sql`c.at between ${new Date(from)} and ${new Date(to)} and (c.complete or c.at <= ${new Date(quietSince)} or ${otherwise})`;
}

const shuffled = ({ rollout }: Sample): RawBuilder<unknown> => randomKey(rollout.id);

async function add(
  db: Database,
  { rollout, step }: Sample,
  { look, arm, limit }: DrawRequest,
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
export function drawAtRandom(db: Database, sample: Sample, wanted: DrawRequest): Promise<Date[]> {
  return add(db, sample, wanted, sql`select c.id, c.at ${undrawn(sample, wanted)} order by ${shuffled(sample)}`);
}

/**
 * Fills the categories level, the one that the sample has least of first, so that a rare one gives all it has.
 * `held` says how many the sample has of each. Conversations in none of those come last. With `level`, none is filled past it.
 */
export async function drawByCategory(
  db: Database,
  sample: Sample,
  wanted: DrawRequest,
  held: Record<string, number>,
  level?: number,
): Promise<void> {
  const stratum = sql`case when c.category = any(${Object.keys(held)}) then c.category when c.textless then ${TEXTLESS} end`;
  const place = sql`(${JSON.stringify(held)}::jsonb ->> ${stratum})::int + ${randomRank(sample.rollout.id, stratum)}`;
  const within = level === undefined ? sql`true` : sql`place <= ${level}`;
  await add(
    db,
    sample,
    wanted,
    sql`select id, at from (select c.id, c.at, ${place} as place ${undrawn(sample, wanted)}) c where ${within} order by place nulls last, ${shuffled(sample)}`,
  );
}

/** Some of those that could be drawn and are in none of the categories. */
export async function uncategorisedIds(
  db: Database,
  sample: Sample,
  wanted: DrawRequest,
  categories: string[],
): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`
    select c.id ${undrawn(sample, wanted)} and coalesce(c.category, '') != all(${categories})
    order by ${shuffled(sample)} limit ${Math.max(0, wanted.limit)}`.execute(db);
  return rows.map(({ id }) => id);
}

export async function saveCategory(db: Database, { suite, id }: Conversation, category: string): Promise<void> {
  await db
    .updateTable('conversation')
    .set({ category, classified: true })
    .where('suite', '=', suite)
    .where('id', '=', id)
    .execute();
}

/** Puts each conversation that called one of these tools in that tool's category. The first that is named wins. */
export async function categoriseByTool(
  db: Database,
  suite: string,
  { from, to }: Period,
  rules: [tool: string, category: string][],
): Promise<void> {
  if (rules.length === 0) return;
  const cases = rules.map(([tool, category]) => sql`when ${tool} = any(called) then ${category}`);
  const category = sql`case ${sql.join(cases, sql` `)} end`;
  await sql`
    update conversation set category = ${category}, classified = false
    where suite = ${suite} and at between ${new Date(from)} and ${new Date(to)} and ${category} != coalesce(category, '')`.execute(
    db,
  );
}
