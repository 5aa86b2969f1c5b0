import type { Database } from '../../store/database.ts';
import { findRollout, type Rollout } from '../../store/rollouts/rollouts.ts';
import { HttpError } from '../http/endpoint.ts';

export async function requireRollout(db: Database, id: string): Promise<Rollout> {
  // PostgreSQL rejects a NUL in text, which would make this a 500 instead of a 404.
  const rollout = id.includes('\0') ? undefined : await findRollout(db, id);
  if (!rollout) throw new HttpError(404, `There is no rollout "${id}". "changeover rollout list" shows them.`);
  return rollout;
}
