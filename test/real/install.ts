import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { cacheFolder, installOnce } from '../../cli/stack/servers/cache.ts';
import { condaInstall, findConda } from '../../cli/stack/servers/installs.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The folder of `llama-server`, and of a `python` that has the providers' own packages. */
    realPrograms: string;
  }
}

// Pinned, so that a new release of one of them cannot fail an unchanged commit.
const PACKAGES = ['llama.cpp=9222=cpu*', 'python=3.14', 'openai=2.29', 'anthropic=1.4'];

export default async function install(project: TestProject) {
  const { env } = process;
  if (!env.RECORDED_DATA) return;
  const conda = findConda(env);
  if (!conda) throw new Error('These tests install from conda-forge. Put micromamba, mamba or conda on PATH.');
  const packages = condaInstall(conda, PACKAGES, 'Check the network.');
  project.provide(
    'realPrograms',
    join(await installOnce(cacheFolder(env), packages, { env, say: console.log }), 'bin'),
  );
}
