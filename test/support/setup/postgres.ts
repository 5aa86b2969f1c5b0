import pg from 'pg';
import { startServers } from '../../../cli/stack/servers/index.ts';

const SETTINGS = {
  // The data is thrown away, so nothing need reach the disk.
  fsync: 'off',
  synchronous_commit: 'off',
  full_page_writes: 'off',
  // Several test files run at once, and some run several processes, each with its own pools.
  max_connections: 300,
};

/** Starts the same PostgreSQL as `changeover up`, with settings for tests. */
export async function startTestPostgres(dataDir: string) {
  // Naming a Temporal keeps one from being started.
  const start = () => startServers({ dataDir, env: { ...process.env, TEMPORAL_ADDRESS: 'unused' }, say: console.log });

  const first = await start();
  const admin = new pg.Client(first.databaseUrl);
  await admin.connect();
  for (const [name, value] of Object.entries(SETTINGS)) await admin.query(`alter system set ${name} = ${value}`);
  await admin.end();
  // The limit on connections takes effect only at a start.
  await first.stop();
  return start();
}
