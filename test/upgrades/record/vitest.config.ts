import { defineConfig } from 'vitest/config';
import { globalSetup, settings } from '../../../vitest.config.ts';

export default defineConfig({ test: { ...settings, globalSetup, include: ['test/upgrades/record/*.record.ts'] } });
