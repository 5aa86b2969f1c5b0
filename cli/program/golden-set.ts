import type { Command } from 'commander';
import type { Add } from './parts.ts';

export function addGoldenSetCommands(_root: Command, _add: Add): void {}
