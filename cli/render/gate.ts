import type { CanaryGate } from '../../evals/gates/canary.ts';
import type { Counts, Gate } from '../../evals/gates/gate.ts';
import type { ShadowGate } from '../../evals/gates/shadow.ts';
import type { Sides, SuiteGate } from '../../evals/gates/suite.ts';
import type { SwitchGate } from '../../evals/gates/switch.ts';
import type { Skip } from '../../evals/replay.ts';
import type { Step } from '../../evals/rollout.ts';
import { coloured, count, paragraphs, plain, table } from './text.ts';

const SKIPS: Record<Skip, string> = {
  no_answer: 'with no finished answer on record',
  media: 'with images, audio or files',
  unrecorded_read: 'where the candidate needed a read that is not on record',
  no_judge: 'that differ, with no judge to compare them',
};

/** With `interim`, the step is still gathering evidence, so the counts are shown and no verdict is. */
export function gateLines(step: Step, gate: Gate, interim = false): string[] {
  const measured = {
    suite: () => suiteLines(gate as SuiteGate, interim),
    shadow: () => shadowLines(gate as ShadowGate, interim),
    canary: () => canaryLines(gate as CanaryGate, interim),
    switch: () => switchLines(gate as SwitchGate),
  };
  const findings = gate.findings.map(
    ({ category, message }) => `- ${plain(category ? `${category}: ${message}.` : message)}`,
  );
  const unscored = (gate.unscoredBecause ?? []).map((reason) => `- Unscored: ${plain(reason)}`);
  const hasTable = step === 'switch' || Object.keys(gate.categories).length > 0;
  return paragraphs(hasTable ? measured[step]() : [], [...(interim ? [] : findings), ...unscored]);
}

export function rate({ passed, runs, unscored }: Counts): string {
  if (runs === 0) return 'none';
  return `${unscored > 0 ? `(${unscored} unscored) ` : ''}${passed}/${runs} ${((100 * passed) / runs).toFixed(1).padStart(5)}%`;
}

function change({ baseline, candidate }: Sides): string {
  if (baseline.runs === 0 || candidate.runs === 0 || baseline.unscored + candidate.unscored > 0) return '';
  const points = 100 * (candidate.passed / candidate.runs - baseline.passed / baseline.runs);
  return `${points > 0 ? '+' : ''}${points.toFixed(1)}`;
}

function categoryTable<Category>(
  gate: Gate<Category>,
  interim: boolean,
  header: string[],
  cells: (category: Category) => string[],
): string[] {
  const rows = Object.entries(gate.categories).map(([name, category]) => [
    plain(name),
    category.mustPass ? 'must-pass' : 'tolerance',
    ...cells(category),
    interim ? '' : coloured(category.verdict),
  ]);
  return table(`ll${'r'.repeat(header.length)}l`, ['category', 'rule', ...header, interim ? '' : 'verdict'], rows);
}

function suiteLines(gate: SuiteGate, interim: boolean): string[] {
  return categoryTable(gate, interim, ['baseline', 'candidate', 'change'], (sides) => [
    rate(sides.baseline),
    rate(sides.candidate),
    change(sides),
  ]);
}

function shadowLines(gate: ShadowGate, interim: boolean): string[] {
  const skipped = Object.entries(gate.skipped).flatMap(([skip, number]) =>
    number > 0 ? `${number} ${SKIPS[skip as Skip]}` : [],
  );
  return [
    ...categoryTable(gate, interim, ['wins', 'ties', 'losses', 'unscored'], ({ wins, ties, losses, unscored }) =>
      [wins, ties, losses, unscored].map(String),
    ),
    `${count(gate.conversations, 'conversation')} compared. The candidate asked for ${count(gate.divergences, 'write')} that the baseline did not; no tool ran.`,
    ...(skipped.length > 0 ? [`Skipped: ${skipped.join('; ')}.`] : []),
  ];
}

function canaryLines(gate: CanaryGate, interim: boolean): string[] {
  return categoryTable(gate, interim, ['baseline', 'candidate', 'change', 'at worst'], (sides) => [
    rate(sides.baseline),
    rate(sides.candidate),
    change(sides),
    (-sides.largestDrop).toFixed(1),
  ]);
}

function switchLines({ canRollBack }: SwitchGate): string[] {
  if (canRollBack === undefined) return [];
  return [
    canRollBack
      ? 'The baseline still answers, so there is a way back.'
      : 'The baseline did not answer a trial request, so there may be no way back.',
  ];
}
