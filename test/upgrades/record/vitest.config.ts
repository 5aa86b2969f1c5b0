import { defineConfig } from 'vitest/config';
import { withServers } from '../../../vitest.config.ts';
import { RELEASED, VERSION } from '../fixtures.ts';

if (RELEASED.includes(VERSION))
  throw new Error(`${VERSION} has been released, and keeps its fixtures. Raise the version in package.json first.`);

export default defineConfig({ test: { ...withServers, maxWorkers: 2, include: ['test/upgrades/record/*.record.ts'] } });
