import type { CanaryEvidence } from '../../activities/rollout/canary.ts';
import type { ArmFigures, Mean } from '../../evals/canary/conditions.ts';
import type { Forecast } from '../../evals/canary/forecast.ts';
import type { RunCounts } from '../../evals/gates/gate.ts';
import { accountRows, comparisonRows, costBasis } from '../../format/canary.ts';
import { formatDollars, formatShortDuration, formatSigned, indent, stripControls, table } from './terminal.ts';

export function canarySummary(gate: CanaryEvidence): string[] {
  const { figures, categories } = gate;
  const increase = gate.cost?.increase ?? gate.costIncrease;
  const rows = Object.entries(figures)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, { baseline, candidate }]) => {
      const both = (show: (arm: ArmFigures, counts: RunCounts | undefined) => string): string =>
        `${show(baseline, categories[name]?.baseline)} to ${show(candidate, categories[name]?.candidate)}`;
      const mean = (value: Mean | undefined, show: (mean: number) => string): string =>
        value ? show(value.mean) : 'unknown';
      const signals = Object.keys({ ...baseline.signals, ...candidate.signals }).map(
        (signal) =>
          `${signal} ${both((arm, counts) => `${((100 * (arm.signals[signal] ?? 0)) / (counts?.runs || 1)).toFixed(1)}%`)}`,
      );
      return [
        stripControls(name),
        both(({ costUsd }) => mean(costUsd, formatDollars)),
        both(({ latencyMs }) => mean(latencyMs, (ms) => `${Math.round(ms)} ms`)),
        signals.join(', '),
      ];
    });
  const anySignal = rows.some(([, , , signals]) => signals);
  return [
    ...(rows.length > 0
      ? [
          '',
          ...table(
            'lrrl',
            [
              'category',
              'cost of a conversation',
              'latency of a request',
              anySignal ? 'user signals, which never decide' : '',
            ],
            rows,
          ),
        ]
      : []),
    '',
    ...table('lrr', ['conversations', 'baseline', 'candidate'], [...comparisonRows(gate), ...accountRows(gate)]),
    ...(increase === null ? [] : [`Cost: ${formatSigned(increase)}%. ${costBasis(gate)}`.trim()]),
  ];
}

export function forecastLines({ perDay, percent, days, categories, passChance, enough }: Forecast): string[] {
  const chance = (share: number): string => `${Math.floor(100 * share)}%`;
  const rows = Object.entries(categories).map(([name, own]) => [
    name,
    `${own.conversations}`,
    own.detects === null ? 'nothing' : `${own.detects.toFixed(1)} points`,
    chance(own.passChance),
  ]);
  const flags =
    enough &&
    [enough.percent !== percent && `--percent ${enough.percent}`, enough.days > days && `--max ${enough.days}d`]
      .filter(Boolean)
      .join(' ');
  const advice = !enough
    ? 'No share would be enough at this traffic. Merge the rare categories, or raise rule_out.final.'
    : flags === ''
      ? 'That share is enough.'
      : `For a 95% chance, start it with ${flags}.`;
  return [
    `At ${Math.round(perDay)} conversations a day, a ${percent}% canary over ${days < 1 ? formatShortDuration(days * 86_400_000) : `${Number(days.toFixed(1))} days`}:`,
    ...indent(table('lrrr', ['category', 'conversations', 'detects a drop of', 'passes if healthy'], rows)),
    `A healthy candidate has a ${chance(passChance)} chance of passing them all. ${advice}`,
  ];
}
