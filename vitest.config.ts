import { defineConfig } from 'vitest/config';

export const globalSetup = 'test/support/global-setup.ts';

export const settings = {
  env: { CHANGEOVER_LOG: process.env.CHANGEOVER_LOG ?? 'error' },
  // Many tests wait on timers, so one more than two cores keeps both busy.
  maxWorkers: 3,
  testTimeout: 300_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 120_000, interval: 50 } },
};

/** Loading the modules afresh for each file would take a tenth of the run, so only a file that replaces or patches one does. */
const ISOLATED = ['test/integration/cli/stack/sources.test.ts', 'test/integration/api/otlp-libraries.test.ts'];

export default defineConfig({
  test: {
    globalSetup,
    projects: [
      {
        test: {
          ...settings,
          name: 'shared',
          isolate: false,
          include: ['test/**/*.test.ts'],
          exclude: [...ISOLATED, 'test/{browser,chaos}/**'],
        },
      },
      { test: { ...settings, name: 'isolated', include: ISOLATED } },
    ],
  },
});
