import type { WriteView } from '../../api/shapes.ts';
import type { ShadowGate } from '../../evals/gates/shadow.ts';
import type { ShadowFigures } from '../../evals/shadow/figures.ts';
import type { Skip } from '../../evals/shadow/replay.ts';
import { counted } from '../../evals/words.ts';
import { dollars, indent, plain } from './text.ts';

const SKIPS: Record<Skip, string> = {
  no_answer: 'with no answer on record',
  unfinished: 'that differ from a recording that stops short',
  media: 'with images, audio or files',
  hosted_tools: "that used the provider's own tools",
  missing_history: 'whose earlier turns only the provider has',
  text_lost: 'that were stored without some of their text',
  placeholder: 'where a new read needed a redacted value',
  unrecorded_read: 'where a new read has no url',
  no_judge: 'that differ, with no judge to compare them',
  judge_refused: 'that the judge refused to read',
};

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
  const skipped = (what: string, counts: Record<string, number>): string[] => {
    const parts = Object.entries(counts).flatMap(([skip, number]) =>
      number > 0 ? `${number} ${SKIPS[skip as Skip]}` : [],
    );
    return parts.length > 0 ? [`Skipped ${what}: ${parts.join('; ')}.`] : [];
  };
  const figures = [
    ...sides('Answer length', gate.length, (chars) => `${Math.round(chars)}`),
    ...sides('Cost of a conversation', gate.costUsd, dollars),
    ...sides('Latency of a turn', gate.latencyMs, (ms) => `${Math.round(ms)} ms`),
  ];
  return [
    `${counted(conversations, 'conversation')} compared.${orderConsistency === null ? '' : ` Both orders agreed on ${Math.round(100 * orderConsistency)}% of the judged turns.`}`,
    ...(figures.length > 0 ? [figures.join(' ')] : []),
    `The candidate asked for ${counted(divergences, 'write')} that the baseline did not make, and left out ${omittedWrites}. No write ran.`,
    ...skipped('conversations', gate.skipped),
    ...skipped('turns', gate.skippedTurns),
  ];
}

export function writeLines(writes: WriteView[], title: string): string[] {
  const line = ({ conversation, turn, summary }: WriteView): string =>
    plain(`${conversation}, turn ${turn}: ${summary}`);
  return writes.length > 0 ? [title, ...indent(writes.map(line))] : [];
}
