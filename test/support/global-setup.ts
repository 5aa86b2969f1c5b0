import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import type { TestProject } from 'vitest/node';
import { startServers } from '../../cli/stack/servers/index.ts';

declare module 'vitest' {
  interface ProvidedContext {
    servers: { databaseUrl: string; temporalAddress: string };
    /** The workflows' code, as it is built and with the virtual clock. */
    bundles: { real: string; virtual: string };
  }
}

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** One PostgreSQL and one Temporal for the run. Each test file takes a database and a namespace of its own. */
export default async function setup(project: TestProject) {
  const dataDir = await mkdtemp(join(tmpdir(), 'changeover-test-'));
  // Tests must never reach a database, a server or a provider that the developer's shell happens to name.
  for (const name of Object.keys(process.env)) {
    if (/^(DATABASE_URL$|TEMPORAL_|OPENAI_|CHANGEOVER_(URL|TOKEN)$|GITHUB_STEP_SUMMARY$)/.test(name))
      delete process.env[name];
    if (/^CHANGEOVER_(SLACK|WEBHOOK|SMTP|EMAIL|PUBLIC)_/.test(name)) delete process.env[name];
  }
  const { databaseUrl, temporalAddress, ...servers } = await startServers({ dataDir, say: console.log });
  project.provide('servers', { databaseUrl, temporalAddress });
  const bundles = { real: path('../../dist/worker/workflows.bundle.js'), virtual: join(dataDir, 'workflows.js') };
  const { code } = await bundleWorkflowCode({
    workflowsPath: path('../../workflows/index.ts'),
    workflowInterceptorModules: [path('virtual-clock.ts')],
    logger: new DefaultLogger('WARN'),
  });
  await writeFile(bundles.virtual, code);
  project.provide('bundles', bundles);
  return async () => {
    await servers.stop();
    await rm(dataDir, { recursive: true, force: true });
  };
}
