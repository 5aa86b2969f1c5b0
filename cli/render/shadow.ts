import type { WriteView } from '../../api/rollouts/schemas.ts';
import type { ShadowGate } from '../../evals/gates/shadow.ts';
import type { ShadowFigures } from '../../evals/shadow/figures.ts';
import { shadowCoverageSections } from '../../format/shadow.ts';
import { pluralize } from '../../util/wording.ts';
import { formatDollars, indent, stripControls } from './terminal.ts';

export function shadowSummary(gate: ShadowGate & ShadowFigures): string[] {
  const { conversations, orderConsistency, divergences, omittedWrites } = gate;
  const sides = (
    what: string,
    { baseline, candidate }: ShadowFigures['length'],
    show: (value: number) => string,
  ): string[] =>
    baseline === null && candidate === null
      ? []
      : [`${what}: ${[baseline, candidate].map((value) => (value === null ? 'unknown' : show(value))).join(' to ')}.`];
  const figures = [
    ...sides('Answer length', gate.length, (chars) => `${Math.round(chars)}`),
    ...sides(`Cost of a conversation${gate.costEstimated ? ', in part estimated' : ''}`, gate.costUsd, formatDollars),
    ...sides('Latency of a turn', gate.latencyMs, (ms) => `${Math.round(ms)} ms`),
  ];
  return [
    `${pluralize(conversations, 'conversation')} compared.${orderConsistency === null ? '' : ` Both orders agreed on ${Math.round(100 * orderConsistency)}% of the judged turns.`}`,
    ...(figures.length > 0 ? [figures.join(' ')] : []),
    `The candidate asked for ${pluralize(divergences, 'write')} that the baseline did not make, and left out ${omittedWrites}. No write ran.`,
    ...shadowCoverageSections(gate).flatMap(({ title, lines }) => [`${title}:`, ...indent(lines.map(stripControls))]),
  ];
}

export function differingWriteLines(writes: WriteView[], title: string): string[] {
  const line = ({ conversation, turn, summary }: WriteView): string =>
    stripControls(`${conversation}, turn ${turn}: ${summary}`);
  return writes.length > 0 ? [title, ...indent(writes.map(line))] : [];
}
