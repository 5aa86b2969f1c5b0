#!/usr/bin/env node
import { CommanderError } from 'commander';
import { InputError, messageOf } from '../models/errors.ts';
import { EXIT, type Output, Refused, say } from './output.ts';
import { program } from './program/index.ts';

const json = process.argv.includes('--json');

function finish(stdout: string, exit: number): void {
  // Idle connections to a provider would keep the process alive for seconds.
  process.stdout.write(stdout, () => process.exit(exit));
}

function print({ json: value, text, exit = EXIT.done }: Output): void {
  finish(`${json ? JSON.stringify(value, null, 2) : text}\n`, exit);
}

// A closed pipe, as with `| head`, must not turn a verdict into a crash.
process.stdout.on('error', () => {});
process.stderr.on('error', () => {});

try {
  await program(print).parseAsync();
} catch (error) {
  const expected =
    error instanceof InputError || error instanceof Refused || (error instanceof Error && 'syscall' in error);
  // Commander has printed its own message, or the help that was asked for.
  if (!(error instanceof CommanderError))
    say(!expected && error instanceof Error ? (error.stack ?? '') : messageOf(error));
  const helped = error instanceof CommanderError && error.exitCode === 0;
  const exit = helped ? EXIT.done : error instanceof Refused ? EXIT.refused : EXIT.badInput;
  finish(json && !helped ? `${JSON.stringify({ error: messageOf(error) })}\n` : '', exit);
}
