import { defineConfig } from 'vitest/config';
import { withBuild } from '../../vitest.config.ts';

export default defineConfig({
  // The run has deadlines of its own, after which it reports what is stuck.
  test: {
    env: { CHANGEOVER_LOG: 'error' },
    globalSetup: withBuild.globalSetup,
    include: ['test/chaos/*.test.ts'],
    hookTimeout: 0,
    testTimeout: 60_000,
    disableConsoleIntercept: true,
  },
});
