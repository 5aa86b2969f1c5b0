import { defineConfig } from 'vitest/config';
import { withServers } from '../../vitest.config.ts';

export default defineConfig({
  test: {
    ...withServers,
    globalSetup: [...withServers.globalSetup, 'test/real/install.ts'],
    include: ['test/real/*.test.ts'],
  },
});
