import { formatPercent, pluralize } from '../../util/wording.ts';
import type { AlertCondition } from '../online/alerts.ts';
import type { CalibrationRecord } from '../online/health.ts';
import { type Interval, wilsonInterval, Z } from '../statistics/intervals.ts';

export const ROUND_SIZE = { auditEach: 30, calibration: 200 };

/** The least that a judge with no calibration is held to. */
const LEAST_RECALL = 0.85;

export type PassFailLabel = 'pass' | 'fail';
export type RoundPurpose = 'audit' | 'calibration';

/** One conversation of a round, with the judge's grade, which no labeller is shown. */
export interface LabelTask {
  position: number;
  conversationId: string;
  category: string;
  judged: PassFailLabel;
  labels: { by: string; label: PassFailLabel }[];
}

/** How many conversations the judge had passed and failed, among those that an audit was drawn from. */
export type AuditPopulation = Record<PassFailLabel, number>;

export interface RateEstimate {
  value: number;
  range: Interval;
}

export interface AuditResult {
  /** For each grade of the judge's: how many were labelled, and how many of those otherwise. */
  counts: Record<PassFailLabel, { labelled: number; disputed: number }>;
  /** As they would be over all conversations. Null where the labels cannot say. */
  agreement: RateEstimate;
  failRecall: RateEstimate | null;
  falseFailureRate: RateEstimate | null;
}

/** What most of its labellers say. Undefined while it has none, or they are split. */
export function majorityLabel({ labels }: LabelTask): PassFailLabel | undefined {
  const lead = labels.reduce((sum, { label }) => sum + (label === 'pass' ? 1 : -1), 0);
  return lead === 0 ? undefined : lead > 0 ? 'pass' : 'fail';
}

/**
 * An audit reads as many failures as passes, which traffic does not have, so its raw recall flatters the judge. Each half
 * is weighted back by its share (Begg and Greenes, 1983). The ranges put both halves at the ends of their own 95% ranges.
 */
export function auditResult(tasks: LabelTask[], population: AuditPopulation): AuditResult {
  const countOf = (judged: PassFailLabel): AuditResult['counts'][PassFailLabel] => {
    const labels = tasks.flatMap((task) => (task.judged === judged ? (majorityLabel(task) ?? []) : []));
    return { labelled: labels.length, disputed: labels.filter((label) => label !== judged).length };
  };
  const counts = { pass: countOf('pass'), fail: countOf('fail') };
  const [missed, wronged] = [counts.pass, counts.fail].map(({ labelled, disputed }) => [
    disputed / (labelled || 1),
    ...wilsonInterval({ passed: disputed, runs: labelled }, Z.twoSided95),
  ]) as [number[], number[]];

  const estimate = (of: (missed: number, wronged: number) => number): RateEstimate | null => {
    const at = (m: number, w: number): number =>
      of((missed[m] ?? 0) * population.pass, (wronged[w] ?? 0) * population.fail);
    const corners = [at(1, 1), at(1, 2), at(2, 1), at(2, 2)].filter(Number.isFinite);
    return Number.isFinite(at(0, 0)) ? { value: at(0, 0), range: [Math.min(...corners), Math.max(...corners)] } : null;
  };
  const { pass, fail } = population;
  return {
    counts,
    agreement: estimate((m, w) => 1 - (m + w) / (pass + fail)) ?? { value: 0, range: [0, 1] },
    failRecall: estimate((m, w) => (fail - w) / (fail - w + m)),
    falseFailureRate: estimate((m, w) => w / (w + pass - m)),
  };
}

/** Agreement depends on how common failures are, so the two rates that do not are the ones compared. */
export function driftCondition(
  audit: AuditResult,
  calibration: CalibrationRecord | undefined,
  day: string,
): AlertCondition {
  const { counts, failRecall, falseFailureRate } = audit;
  const [recall, falseRate] = [calibration?.failRecall ?? null, calibration?.falseFailureRate ?? null];
  const misses = failRecall !== null && failRecall.range[1] < (recall ?? LEAST_RECALL);
  const wrongs = falseFailureRate !== null && falseRate !== null && falseFailureRate.range[0] > falseRate;
  const shown = (estimate: RateEstimate | null): string =>
    estimate
      ? `${formatPercent(estimate.value, 0)} (${formatPercent(estimate.range[0], 0)} to ${formatPercent(estimate.range[1], 0)})`
      : 'an unknown share';
  const then = (rate: number | null): string =>
    rate === null ? '' : `, against ${formatPercent(rate, 0)} in calibration`;
  const text = [
    misses || wrongs
      ? 'The judge has drifted: mend its rubric before you trust the trend.'
      : 'The blind audit finds no drift in the judge.',
    `People disputed ${counts.pass.disputed} of ${pluralize(counts.pass.labelled, 'pass', 'passes')} and ${counts.fail.disputed} of ${pluralize(counts.fail.labelled, 'failure')}.`,
    `Over all traffic it catches ${shown(failRecall)} of bad answers${then(recall)}.`,
    `It fails ${shown(falseFailureRate)} of good ones${then(falseRate)}.`,
  ].join(' ');
  return { kind: 'judge_drift', day, holds: misses || wrongs, text, evidence: audit };
}
