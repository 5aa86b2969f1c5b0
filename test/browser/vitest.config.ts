import { defineConfig } from 'vitest/config';
import { globalSetup, settings } from '../../vitest.config.ts';

export default defineConfig({ test: { ...settings, globalSetup, include: ['test/browser/*.test.ts'] } });
