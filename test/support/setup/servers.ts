import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import type { TestProject } from 'vitest/node';
import { startTestPostgres } from './postgres.ts';
import { startTestTemporal } from './temporal.ts';

declare module 'vitest' {
  interface ProvidedContext {
    servers: { databaseUrl: string; temporalAddress: string };
    /** The paths of the workflows' code: as it is built, and with the virtual clock. */
    bundles: { real: string; virtual: string };
  }
}

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

async function bundleWithVirtualClock(file: string) {
  const { code } = await bundleWorkflowCode({
    workflowsPath: path('../../../workflows/index.ts'),
    workflowInterceptorModules: [path('../virtual-clock.ts')],
    logger: new DefaultLogger('WARN'),
  });
  await writeFile(file, code);
}

/** Starts one PostgreSQL and one Temporal for the run. Each test file takes a database and a namespace of its own. */
export default async function setup(project: TestProject) {
  // Each project that needs the servers runs this. All inherit what the first provides to the root.
  const root = project.vitest.getRootProject();
  if (root.getProvidedContext().servers) return undefined;

  const dataDir = await mkdtemp(join(tmpdir(), 'changeover-test-'));
  const bundles = { real: path('../../../dist/worker/workflows.bundle.js'), virtual: join(dataDir, 'workflows.js') };
  const [postgres, temporal] = await Promise.all([
    startTestPostgres(dataDir),
    startTestTemporal(join(dataDir, 'temporal')),
    bundleWithVirtualClock(bundles.virtual),
  ]);
  project.onTestsRerun(() => bundleWithVirtualClock(bundles.virtual));
  root.provide('bundles', bundles);
  root.provide('servers', { databaseUrl: postgres.databaseUrl, temporalAddress: temporal.address });
  return async () => {
    await Promise.all([postgres.stop(), temporal.stop()]);
    await rm(dataDir, { recursive: true, force: true });
  };
}
