import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { sql } from 'kysely';
import { globSync } from 'tinyglobby';
import type { Database } from '../../store/database.ts';
import { contentHash } from '../../util/hash.ts';

export const RECORD = 'npx vitest run --config test/upgrades/record/vitest.config.ts';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** It holds a folder for each version. */
export const FIXTURES = path('fixtures');
export const VERSION: string = JSON.parse(readFileSync(path('../../package.json'), 'utf8')).version;

/** Their fixtures are what the release itself wrote, so no later code may record over them. */
export const RELEASED = ['0.1.0'];

/** A hash of each migration's statements, by its number. */
export async function migrationHashes() {
  const hashes: Record<string, string> = {};
  const cwd = path('../../store/migrations');
  for (const name of globSync(['*.ts', '*/index.ts'], { cwd }).sort())
    hashes[name.slice(0, 3)] = contentHash(Object.values(await import(join(cwd, name))));
  return hashes;
}

/** The first line of a history. Each line after it is an event. */
export interface HistoryHead {
  workflowId: string;
  /** How many events there were at each place where the workflow was held. */
  pauses: Record<string, number>;
}

/** The first line of a dump, as a comment. */
export interface DumpHead {
  migrations: Record<string, string>;
  rows: Record<string, number>;
}

export function fixtures(pattern: string) {
  return globSync(`*/${pattern}`, { cwd: FIXTURES })
    .sort()
    .map((name) => ({
      name,
      current: name.startsWith(`${VERSION}/`),
      lines: readFileSync(join(FIXTURES, name), 'utf8').trimEnd().split('\n'),
    }));
}

export async function countRows(db: Database) {
  const tables = await sql<{ name: string }>`
    select tablename as name from pg_tables where schemaname = 'public' and tablename not like 'kysely%' order by 1`.execute(
    db,
  );
  const counts: Record<string, number> = {};
  for (const { name } of tables.rows)
    counts[name] = (await sql`select from ${sql.table(name)}`.execute(db)).rows.length;
  return counts;
}
