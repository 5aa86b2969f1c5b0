import { describeWrite } from '../../evals/shadow/recording.ts';
import type { Database } from '../../store/database.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { replaysWithWrites } from '../../store/samples/samples.ts';
import type { WriteView } from './schemas.ts';

/**
 * The writes that differed in a shadow. They are deleted with their conversation, so there may be fewer than the
 * evidence counts.
 */
export async function loadDifferingWrites(db: Database, rollout: Rollout, conversations: number): Promise<WriteView[]> {
  return (await replaysWithWrites(db, { rollout, step: 'shadow' }, conversations)).flatMap(
    ({ conversationId, category, turns }) =>
      turns.flatMap(({ writes, turn }, at) =>
        writes.map((write) => ({
          conversation: conversationId,
          category,
          turn: turn ?? at + 1,
          ...write,
          summary: describeWrite(write),
        })),
      ),
  );
}
