import { randomBytes } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { inject, vi } from 'vitest';

const fresh = () => `test_${randomBytes(5).toString('hex')}`;

/** The URL of a new, empty database. */
export async function newDatabase() {
  const url = new URL(inject('servers').databaseUrl);
  const name = fresh();
  const admin = new pg.Client(url.href);
  await admin.connect();
  await admin.query(`create database ${name}`);
  // It is thrown away, so a commit need not wait for the disk.
  await admin.query(`alter database ${name} set synchronous_commit = off`);
  await admin.end();
  url.pathname = name;
  return url.href;
}

export async function newNamespace() {
  const settings = { address: inject('servers').temporalAddress, namespace: fresh() };
  const { namespace } = settings;
  const connection = await Connection.connect({ address: settings.address });
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 as never },
  });
  const client = new Client({ connection, namespace });
  // The namespace is usable once a workflow can be missing from it.
  const missing = () =>
    client.workflow
      .getHandle('none')
      .describe()
      .catch((error) => error.name);
  await vi.waitUntil(async () => (await missing()) === 'WorkflowNotFoundError', { timeout: 30_000 });
  return { settings, client, close: () => connection.close() };
}
