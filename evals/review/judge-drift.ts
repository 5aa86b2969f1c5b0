import { formatPercent, pluralize } from '../../util/wording.ts';
import type { AlertCondition } from '../online/alerts.ts';
import { CalibrationRecord } from '../online/health-records.ts';
import { AuditResult, RateEstimate } from './audit.ts';

/** The recall of failures that a judge with no calibration must reach. */
const MIN_RECALL = 0.85;

/** Agreement depends on how common failures are, so the two rates that do not are the ones compared. */
export function driftCondition(
  audit: AuditResult,
  calibration: CalibrationRecord | undefined,
  day: string,
): AlertCondition {
  const { counts, failRecall, falseFailureRate } = audit;
  const [recall, falseRate] = [calibration?.failRecall ?? null, calibration?.falseFailureRate ?? null];
  const misses = failRecall !== null && failRecall.range[1] < (recall ?? MIN_RECALL);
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
