import { stripVTControlCharacters, styleText } from 'node:util';
import type { RunCounts } from '../../evals/gates/gate.ts';
import type { ArmCounts } from '../../evals/gates/suite.ts';
import type { Spend } from '../../evals/suite/spending.ts';
import { pluralize } from '../../util/wording.ts';

type Style = Parameters<typeof styleText>[0];

const COLOURS: Record<string, Style> = {
  pass: 'green',
  accepted: 'green',
  switched: 'green',
  fail: 'red',
  refused: 'red',
  rejected: 'red',
  rolled_back: 'red',
  inconclusive: 'yellow',
  blocked: 'yellow',
  awaiting_approval: 'cyan',
};

export function styled(style: Style | undefined, text: string): string {
  return style && process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** A verdict, a state or an outcome, in its colour. */
export function colouredStatus(word: string): string {
  return styled(COLOURS[word], word);
}

/** Text from a user or a model, which must not move the cursor or fake a line of ours. */
export function stripControls(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

/** `align` has a letter for each column: l or r. */
export function table(align: string, header: string[], rows: string[][]): string[] {
  const width = (cell = ''): number => stripVTControlCharacters(cell).length;
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => width(row[column]))));
  const line = (row: string[]): string =>
    row
      .map((cell, column) => {
        const gap = ' '.repeat((widths[column] ?? 0) - width(cell));
        return align[column] === 'r' ? gap + cell : cell + gap;
      })
      .join('  ')
      .trimEnd();
  return [styled('dim', line(header)), ...rows.map(line)];
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}

/** Joins blocks of lines with a blank line between them, leaving out the empty ones. */
export function paragraphs(...blocks: string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, at) => (at > 0 ? ['', ...block] : block));
}

export function formatUtcTime(iso: string): string {
  return `${iso.slice(0, 16).replace('T', ' ')} UTC`;
}

export function formatShortDuration(ms: number): string {
  const units: [string, number][] = [
    ['d', 86_400_000],
    ['h', 3_600_000],
    ['min', 60_000],
  ];
  const [unit, size] = units.find(([, length]) => ms >= 2 * length) ?? ['s', 1000];
  return `${Math.max(0, Math.round(ms / size))} ${unit}`;
}

export function passRateCell({ passed, runs, unscored }: RunCounts): string {
  if (runs === 0) return 'none';
  // A rate over runs that have no grade would read as a score.
  return unscored > 0
    ? `${passed}/${runs}, ${unscored} unscored`
    : `${passed}/${runs} ${((100 * passed) / runs).toFixed(1).padStart(5)}%`;
}

export function formatSigned(points: number): string {
  return `${points > 0 ? '+' : ''}${points.toFixed(1)}`;
}

export function changeCell({ baseline, candidate }: ArmCounts): string {
  if (baseline.runs === 0 || candidate.runs === 0 || baseline.unscored + candidate.unscored > 0) return '';
  return formatSigned(100 * (candidate.passed / candidate.runs - baseline.passed / baseline.runs));
}

export function formatDollars(usd: number): string {
  return `$${usd > 0 && usd < 0.01 ? usd.toFixed(4) : usd.toFixed(2)}`;
}

export function spendText({ calls, usd, unpriced }: Spend): string {
  const why = unpriced.length > 0 ? ` (config/models.yaml has no price for ${unpriced.join(' or ')})` : '';
  return `${pluralize(calls, 'call')}, ${usd === null ? `cost unknown${why}` : formatDollars(usd)}`;
}

/** An id from outside, as the last word of a command that someone will paste into a shell. */
export function shellQuote(word: string): string {
  const safe = /^[\w.:@/-]+$/.test(word) ? word : `'${stripControls(word).replaceAll("'", `'\\''`)}'`;
  return word.startsWith('-') ? `-- ${safe}` : safe;
}
