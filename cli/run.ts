import { CommanderError } from 'commander';
import { errorMessage, InputError } from '../util/errors.ts';
import { type CommandOutput, EXIT, printStderr, RefusedError } from './output.ts';
import { program } from './program/index.ts';

interface CliResult {
  stdout: string;
  exit: number;
}

/** Runs one command line. Progress and errors go to stderr as they happen. */
export async function runCli(args: string[], version: string): Promise<CliResult> {
  const asJson = args.includes('--json');
  let result: CliResult = { stdout: '', exit: EXIT.done };
  const onOutput = ({ json, text, exit = EXIT.done }: CommandOutput): void => {
    result = { stdout: `${asJson ? JSON.stringify(json, null, 2) : text}\n`, exit };
  };
  try {
    await program(version, onOutput).parseAsync(args, { from: 'user' });
    return result;
  } catch (error) {
    // Commander has already printed its own message, or the help that was asked for.
    if (!(error instanceof CommanderError)) printStderr(describeError(error));
    else if (error.exitCode === 0) return result;
    return {
      stdout: asJson ? `${JSON.stringify({ error: errorMessage(error) })}\n` : '',
      exit: error instanceof RefusedError ? EXIT.refused : EXIT.badInput,
    };
  }
}

/** Only a bug gets a stack trace. Bad input, a refusal and a failed system call get their message alone. */
function describeError(error: unknown): string {
  const isBug =
    error instanceof Error && !(error instanceof InputError || error instanceof RefusedError || 'syscall' in error);
  return isBug ? (error.stack ?? '') : errorMessage(error);
}
