import type { CanaryEvidence } from '../../activities/rollout/canary.ts';
import type { CanaryCategory } from '../../evals/gates/canary.ts';
import type { Finding, Gate } from '../../evals/gates/gate.ts';
import type { PairCounts, ShadowGate } from '../../evals/gates/shadow.ts';
import type { SwitchGate } from '../../evals/gates/switch.ts';
import type { ShadowFigures } from '../../evals/shadow/figures.ts';
import type { SuiteReport } from '../../evals/suite/report.ts';
import { distinctNotes } from '../../format/gate.ts';
import { formatSignedAscii } from '../../format/numbers.ts';
import { type BlockedStep, remedyText } from '../../rollout/remedies.ts';
import type { Step } from '../../rollout/state.ts';
import { canarySummary } from './canary.ts';
import { shadowSummary } from './shadow.ts';
import { isSuiteReport, SUITE_HEADER, suiteCells, suiteSections } from './suite.ts';
import {
  changeCell,
  colouredStatus,
  indent,
  paragraphs,
  passRateCell,
  stripControls,
  styled,
  table,
} from './terminal.ts';

/**
 * With `interim`, the step is still gathering evidence, so the counts are shown and no verdict is. With `blocked`, a
 * rollout waits on this gate, so each finding says what lifts it.
 */
export function gateLines(step: Step, gate: Gate, interim = false, blocked?: BlockedStep): string[] {
  const measured = {
    suite: () => categoryTable(gate as SuiteReport, interim, SUITE_HEADER, suiteCells),
    shadow: () => shadowLines(gate as ShadowGate & ShadowFigures, interim),
    canary: () => canaryLines(gate as CanaryEvidence, interim),
    switch: () => switchLines(gate as SwitchGate),
  };
  const hasTable = step === 'switch' || Object.keys(gate.categories).length > 0;
  const sections = isSuiteReport(gate) ? suiteSections(gate, { reasons: true }) : [];
  const findings: Finding[] = interim ? [] : gate.findings;
  return paragraphs(
    hasTable ? measured[step]() : [],
    gateRemarks({ ...gate, findings }).flatMap((remark, at) => {
      // The findings come first among the remarks.
      const finding = findings[at];
      return [`- ${stripControls(remark)}`, ...(blocked && finding ? [`  ${remedyText(blocked, finding)}`] : [])];
    }),
    ...sections.map(({ title, lines }) => [styled('bold', title), ...indent(lines.map(stripControls))]),
  );
}

/** Why the gate did not pass, and what else a reader should know. */
export function gateRemarks(gate: Gate): string[] {
  const { findings, unscoredBecause = [] } = gate;
  return [
    ...findings.map(({ category, message }) => (category ? `${category}: ${message}.` : message)),
    ...unscoredBecause.map((reason) => `Unscored: ${reason}`),
    ...distinctNotes(gate),
  ];
}

function categoryTable<Category>(
  gate: Gate<Category>,
  interim: boolean,
  header: string[],
  cells: (category: Category) => string[],
): string[] {
  const rows = Object.entries(gate.categories).map(([name, category]) => [
    stripControls(name),
    category.mustPass ? 'must-pass' : 'tolerance',
    ...cells(category),
    interim ? '' : colouredStatus(category.verdict),
  ]);
  return table(`ll${'r'.repeat(header.length)}l`, ['category', 'rule', ...header, interim ? '' : 'verdict'], rows);
}

function shadowLines(gate: ShadowGate & ShadowFigures, interim: boolean): string[] {
  const cells = ({ wins, ties, losses, unscored }: PairCounts): string[] => [wins, ties, losses, unscored].map(String);
  return [...categoryTable(gate, interim, ['wins', 'ties', 'losses', 'unscored'], cells), ...shadowSummary(gate)];
}

function canaryLines(gate: CanaryEvidence, interim: boolean): string[] {
  const cells = (sides: CanaryCategory): string[] =>
    sides.largestDrop === null
      ? [`${sides.baseline.runs}, not judged`, `${sides.candidate.runs}, not judged`, '', '']
      : [
          passRateCell(sides.baseline),
          passRateCell(sides.candidate),
          changeCell(sides),
          formatSignedAscii(-sides.largestDrop),
        ];
  return [
    ...categoryTable(gate, interim, ['baseline', 'candidate', 'change', 'at worst'], cells),
    ...canarySummary(gate),
  ];
}

function switchLines({ canRollBack, rollBackUntil }: SwitchGate): string[] {
  if (canRollBack === undefined) return [];
  if (!canRollBack) return ['The baseline did not answer a trial request, so there may be no way back.'];
  return [
    `The baseline answered a trial request, and so could serve as the way back${rollBackUntil ? ` until it retires on ${rollBackUntil}` : ''}.`,
  ];
}
