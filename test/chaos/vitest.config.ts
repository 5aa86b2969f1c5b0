import { defineConfig } from 'vitest/config';

export default defineConfig({
  // The run has deadlines of its own, after which it reports what is stuck.
  test: {
    env: { CHANGEOVER_LOG: 'error' },
    include: ['test/chaos/*.test.ts'],
    hookTimeout: 0,
    testTimeout: 60_000,
    disableConsoleIntercept: true,
  },
});
