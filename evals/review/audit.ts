import { z } from 'zod';
import { formatPercent, pluralize } from '../../util/wording.ts';
import type { AlertCondition } from '../online/alerts.ts';
import type { CalibrationRecord } from '../online/health.ts';
import { Interval, wilsonInterval, Z } from '../statistics/intervals.ts';
import type { LabelTask } from './labelling.ts';
import { majorityLabel, PassFailLabel, ROUND_RULES, RoundPurpose, taskStatus } from './labelling.ts';

/** How many conversations the judge had passed and failed, among those that an audit was drawn from. */
export type AuditPopulation = Record<PassFailLabel, number>;

export const RateEstimate = z.object({ value: z.number(), range: Interval }).meta({ id: 'RateEstimate' });
export type RateEstimate = z.infer<typeof RateEstimate>;

const DisputeCounts = z.object({ labelled: z.number(), disputed: z.number() });

export const AuditResult = z.object({
  /** For each of the judge's grades: how many conversations were labelled, and how many got the opposite label. */
  counts: z.object({ pass: DisputeCounts, fail: DisputeCounts }),
  /** The rates are estimates for all traffic, and not for the sample. One is null if the labels cannot give it. */
  agreement: RateEstimate,
  failRecall: RateEstimate.nullable(),
  falseFailureRate: RateEstimate.nullable(),
});
export type AuditResult = z.infer<typeof AuditResult>;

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

/** The result of an audit whose tasks are all done. Testing after each label would find drift that is not there. */
export function finishedAuditResult(
  { purpose, population }: { purpose: RoundPurpose; population: AuditPopulation },
  tasks: LabelTask[],
): AuditResult | undefined {
  const finished = tasks.length > 0 && tasks.every((task) => taskStatus(task, ROUND_RULES.audit.labellers) === 'done');
  return purpose === 'audit' && finished ? auditResult(tasks, population) : undefined;
}

export type { PassFailLabel, RoundPurpose } from './labelling.ts'; // MOVED
