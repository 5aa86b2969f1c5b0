#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { runCli } from './run.ts';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

// A closed pipe, as with `| head`, must not turn a verdict into a crash.
process.stdout.on('error', () => {});
process.stderr.on('error', () => {});

const { stdout, exit } = await runCli(process.argv.slice(2), version);
// Exit explicitly, since idle connections to a provider would keep the process alive for seconds.
process.stdout.write(stdout, () => process.exit(exit));
