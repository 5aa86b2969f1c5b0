import { defineConfig } from 'vitest/config';
import { withServers } from '../../vitest.config.ts';

export default defineConfig({ test: { ...withServers, maxWorkers: 2, include: ['test/browser/*.test.ts'] } });
