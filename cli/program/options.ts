import { type Command, type CommandOptions, InvalidArgumentError, Option } from 'commander';
import type { CommandOutput } from '../output.ts';

type Action = (...args: never[]) => CommandOutput | Promise<CommandOutput>;

/** Adds a command. Its code is loaded only when it runs, so that `--help` and `status` start quickly. */
export type AddCommand = (
  parent: Command,
  usage: string,
  summary: string,
  load: () => Promise<Action>,
  options?: CommandOptions,
) => Command;

export function integerParser(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

/** `unit` may be written before or after the number. */
export function amountParser(unit: string, most = Infinity): (text: string) => number {
  return (text) => {
    const value = Number(text.replace(unit, ''));
    if (value > 0 && value <= most) return value;
    throw new InvalidArgumentError(`Give a number above 0${most < Infinity ? ` and up to ${most}` : ''}.`);
  };
}

export const suiteOption = (): Option => new Option('--suite <name>', 'which suite, when there are several');

/** For an option that may be repeated. */
export const collectRepeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];
