import { defineConfig } from 'vitest/config';
import { globalSetup, settings } from '../../../vitest.config.ts';
import { RELEASED, VERSION } from '../fixtures.ts';

if (RELEASED.includes(VERSION))
  throw new Error(`${VERSION} has been released, and keeps its fixtures. Raise the version in package.json first.`);

export default defineConfig({ test: { ...settings, globalSetup, include: ['test/upgrades/record/*.record.ts'] } });
