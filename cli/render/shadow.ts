import type { WriteView } from '../../api/rollouts/schemas.ts';
import type { ShadowEvidence } from '../../evals/gates/evidence.ts';
import { formatDollars } from '../../format/numbers.ts';
import { priceLines } from '../../format/prices.ts';
import { shadowCostLabel, shadowCoverageSections, uncachedCosts } from '../../format/shadow.ts';
import { formatMilliseconds } from '../../format/time.ts';
import { formatPercent, pluralize } from '../../util/wording.ts';
import { indent, stripControls } from './terminal.ts';

export function shadowSummary(gate: ShadowEvidence): string[] {
  const { conversations, orderConsistency, divergences, omittedWrites } = gate;
  const comparison = (
    label: string,
    { baseline, candidate }: ShadowEvidence['length'],
    format: (value: number) => string,
  ): string[] =>
    baseline === null && candidate === null
      ? []
      : [
          `${label}: ${[baseline, candidate].map((value) => (value === null ? 'unknown' : format(value))).join(' to ')}.`,
        ];
  const figures = [
    ...comparison('Answer length', gate.length, (chars) => `${Math.round(chars)}`),
    ...comparison(shadowCostLabel(gate), gate.costUsd, formatDollars),
    ...uncachedCosts(gate).flatMap(([label, costs]) => comparison(label, costs, formatDollars)),
    ...comparison('Latency of a turn', gate.latencyMs, formatMilliseconds),
  ];
  return [
    `${pluralize(conversations, 'conversation')} compared.${orderConsistency === null ? '' : ` Both orders agreed on ${formatPercent(orderConsistency, 0)} of the judged turns.`}`,
    ...(figures.length > 0 ? [figures.join(' ')] : []),
    ...priceLines(gate.prices).map(stripControls),
    `The candidate asked for ${pluralize(divergences, 'write')} that the baseline did not make, and left out ${omittedWrites}. No write ran.`,
    ...shadowCoverageSections(gate).flatMap(({ title, lines }) => [`${title}:`, ...indent(lines.map(stripControls))]),
  ];
}

export function differingWriteLines(writes: WriteView[], title: string): string[] {
  const line = ({ conversation, turn, summary }: WriteView): string =>
    stripControls(`${conversation}, turn ${turn}: ${summary}`);
  return writes.length > 0 ? [title, ...indent(writes.map(line))] : [];
}
