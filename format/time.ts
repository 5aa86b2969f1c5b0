import { variablesOf } from '../providers/prompts.ts';
import { formatList, formatPercent } from '../util/wording.ts';

const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
];

function measure(ms: number): [number, Intl.RelativeTimeFormatUnit] {
  const [unit, size] = UNITS.find(([, length]) => Math.abs(ms) >= 0.98 * length) ?? ['second', 1000];
  return [Math.round(ms / size), unit];
}

export function formatRelativeTime(iso: string): string {
  const ms = Date.parse(iso) - Date.now();
  return ms <= 0 && ms > -60_000 ? 'just now' : new Intl.RelativeTimeFormat('en').format(...measure(ms));
}

export function formatDuration(ms: number): string {
  const [count, unit] = measure(ms);
  return new Intl.NumberFormat('en', { style: 'unit', unit, unitDisplay: 'long' }).format(count);
}

export function formatLocalTime(iso: string): string {
  return new Date(iso).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'short' });
}

export function formatDay(day: string, year = false): string {
  return new Date(day).toLocaleDateString('en-GB', {
    day: 'numeric',
    month: 'short',
    year: year ? 'numeric' : undefined,
    timeZone: 'UTC',
  });
}

export const formatCount = (number: number): string => Math.round(number).toLocaleString('en');

/** A dash stands for what is not known. */
export function orDash<T>(value: T | null | undefined, show: (value: T) => string): string {
  return value == null ? '–' : show(value);
}

export function formatPassRate({ passed, runs }: { passed: number; runs: number }): string {
  return runs === 0 ? '–' : formatPercent(passed / runs);
}

export function formatSigned(points: number): string {
  const size = Math.abs(points).toFixed(1);
  return size === '0.0' ? size : `${points > 0 ? '+' : '−'}${size}`;
}

export function formatDollars(usd: number): string {
  return `$${usd > 0 && usd < 0.01 ? usd.toPrecision(2) : usd.toFixed(2)}`;
}

export const formatLatency = (ms: number): string =>
  ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** Empty for a prompt that has no variables. */
export function variablesText(template: string): string {
  const names = variablesOf(template).map((name) => `{{${name}}}`);
  return names.length > 0 ? `The app fills in ${formatList(names)}.` : '';
}

export const sentenceCase = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1).replaceAll('_', ' ');
