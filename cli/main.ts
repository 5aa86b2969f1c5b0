#!/usr/bin/env node
import { CommanderError } from 'commander';
import { errorMessage, InputError } from '../util/errors.ts';
import { type CommandOutput, EXIT, printStderr, RefusedError } from './output.ts';
import { program } from './program/index.ts';

const json = process.argv.includes('--json');

function finish(stdout: string, exit: number): void {
  // Idle connections to a provider would keep the process alive for seconds.
  process.stdout.write(stdout, () => process.exit(exit));
}

function print({ json: value, text, exit = EXIT.done }: CommandOutput): void {
  finish(`${json ? JSON.stringify(value, null, 2) : text}\n`, exit);
}

// A closed pipe, as with `| head`, must not turn a verdict into a crash.
process.stdout.on('error', () => {});
process.stderr.on('error', () => {});

try {
  await program(print).parseAsync();
} catch (error) {
  const expected =
    error instanceof InputError || error instanceof RefusedError || (error instanceof Error && 'syscall' in error);
  // Commander has printed its own message, or the help that was asked for.
  if (!(error instanceof CommanderError))
    printStderr(!expected && error instanceof Error ? (error.stack ?? '') : errorMessage(error));
  const helped = error instanceof CommanderError && error.exitCode === 0;
  const exit = helped ? EXIT.done : error instanceof RefusedError ? EXIT.refused : EXIT.badInput;
  finish(json && !helped ? `${JSON.stringify({ error: errorMessage(error) })}\n` : '', exit);
}
