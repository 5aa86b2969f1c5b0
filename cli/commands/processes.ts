import { InputError, messageOf } from '../../models/errors.ts';
import type { Address } from '../../runtime/listen.ts';
import { type Database, migrate, NewerDatabase, openDatabase } from '../../store/database.ts';
import { temporalSettings } from '../../temporal-config/connection.ts';
import { aborted, interruption, type Output, say } from '../output.ts';

// Each process imports only its own part: a gateway has no use for Temporal's 100 MB.

export function serve(address: Address): Promise<Output> {
  return runProcess('API', async (db) => {
    await migrated(db);
    return (await import('../../api/api.ts')).startApi(db, temporalSettings(), address);
  });
}

export function worker(): Promise<Output> {
  return runProcess('worker', async (db) => {
    const { notifySettings, startDelivery } = await import('../../worker/delivery.ts');
    const { startWorker } = await import('../../worker/worker.ts');
    const notify = notifySettings(process.env);
    await migrated(db);
    const settings = temporalSettings();
    const delivery = await startDelivery(db, notify);
    const running = await startWorker(db, settings).catch(async (error: unknown) => {
      await delivery.stop();
      throw new InputError(`Cannot use Temporal at ${settings.address}: ${messageOf(error)}. Check TEMPORAL_ADDRESS.`);
    });
    return { done: running.done, stop: () => running.stop().finally(() => delivery.stop()) };
  });
}

/** It does not migrate, since it must start while the database is away. */
export function gateway({ data, ...options }: Address & { data: string; spoolMb?: number }): Promise<Output> {
  return runProcess('gateway', async () =>
    (await import('../../gateway/gateway.ts')).startGateway({ ...options, databaseUrl: databaseUrl(), dataDir: data }),
  );
}

export async function migrateDatabase(): Promise<Output> {
  const db = openDatabase(databaseUrl());
  try {
    const migrations = await migrated(db);
    const token = await (await import('../../store/tokens.ts')).createFirstToken(db);
    const text = [
      migrations.length > 0 ? `Ran ${migrations.join(', ')}.` : 'The database is up to date.',
      ...(token ? [`The first admin token, which is not shown again: ${token}`] : []),
    ];
    return { json: { migrations, token }, text: text.join('\n') };
  } finally {
    await db.destroy();
  }
}

interface Running {
  url?: string;
  done?: Promise<unknown>;
  stop(): Promise<void>;
}

async function runProcess(name: string, start: (db: Database) => Promise<Running>): Promise<Output> {
  const interrupted = interruption();
  const db = openDatabase(databaseUrl());
  try {
    const running = await start(db);
    say(`The ${name} is running${running.url ? ` at ${running.url}` : ''}.`);
    await Promise.race([aborted(interrupted), ...(running.done ? [running.done] : [])]).finally(() => running.stop());
    return { json: { stopped: name }, text: `The ${name} has stopped.` };
  } finally {
    await db.destroy();
  }
}

function databaseUrl(): string {
  const url = process.env.DATABASE_URL;
  if (!url)
    throw new InputError(
      'DATABASE_URL is not set. Set it to a PostgreSQL URL, or run the whole stack with "changeover up".',
    );
  return url;
}

function migrated(db: Database): Promise<string[]> {
  return migrate(db).catch((error: unknown) => {
    if (error instanceof NewerDatabase) throw new InputError(error.message);
    throw new InputError(`Cannot prepare the database: ${messageOf(error)}. Check DATABASE_URL.`);
  });
}
