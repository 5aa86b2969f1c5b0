import type { WriteView } from '../../api/shapes.ts';
import type { ShadowGate } from '../../evals/gates/shadow.ts';
import { coverageOf } from '../../evals/shadow/coverage.ts';
import type { ShadowFigures } from '../../evals/shadow/figures.ts';
import { counted } from '../../evals/words.ts';
import { dollars, indent, plain } from './text.ts';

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
    ...sides(`Cost of a conversation${gate.costEstimated ? ', in part estimated' : ''}`, gate.costUsd, dollars),
    ...sides('Latency of a turn', gate.latencyMs, (ms) => `${Math.round(ms)} ms`),
  ];
  return [
    `${counted(conversations, 'conversation')} compared.${orderConsistency === null ? '' : ` Both orders agreed on ${Math.round(100 * orderConsistency)}% of the judged turns.`}`,
    ...(figures.length > 0 ? [figures.join(' ')] : []),
    `The candidate asked for ${counted(divergences, 'write')} that the baseline did not make, and left out ${omittedWrites}. No write ran.`,
    ...coverageOf(gate).flatMap(({ title, lines }) => [`${title}:`, ...indent(lines.map(plain))]),
  ];
}

export function writeLines(writes: WriteView[], title: string): string[] {
  const line = ({ conversation, turn, summary }: WriteView): string =>
    plain(`${conversation}, turn ${turn}: ${summary}`);
  return writes.length > 0 ? [title, ...indent(writes.map(line))] : [];
}
