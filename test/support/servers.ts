import { randomBytes } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { inject, vi } from 'vitest';

const uniqueName = () => `test_${randomBytes(5).toString('hex')}`;

/** The URL of a new, empty database. */
export async function newDatabase() {
  const url = new URL(inject('servers').databaseUrl);
  const name = uniqueName();
  const admin = new pg.Client(url.href);
  await admin.connect();
  await admin.query(`create database ${name}`);
  await admin.end();
  url.pathname = name;
  return url.href;
}

/** A new Temporal namespace, and a client for it. */
export async function newNamespace() {
  const settings = { address: inject('servers').temporalAddress, namespace: uniqueName() };
  const { namespace } = settings;
  const connection = await Connection.connect({ address: settings.address });
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 as never },
  });
  const client = new Client({ connection, namespace });
  // The namespace is ready once the server says that the workflow is missing, and no longer that the namespace is.
  const errorName = () =>
    client.workflow
      .getHandle('none')
      .describe()
      .catch((error) => error.name);
  await vi.waitUntil(async () => (await errorName()) === 'WorkflowNotFoundError', { timeout: 30_000 });
  return { settings, client, close: () => connection.close() };
}
