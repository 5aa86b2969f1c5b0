import { z } from 'zod';
import type { LabelledAnswer } from '../../project/schema/labels.ts';
import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';
import { groupBy } from '../../util/lists.ts';
import type { Grade } from '../judge/judge.ts';
import { Interval, wilsonInterval, Z } from '../statistics/intervals.ts';
import { brokenFinding, commonReasons, permanentlyBrokenFinding, reachesPercent } from './gate.ts';
import { type Finding, Verdict } from './result.ts';

/** One labelled answer, with the judge's grade of it. */
export interface CalibrationGrade {
  row: LabelledAnswer;
  graded: Grade | Unscored;
}

export const ConfusionMatrix = z.object({
  bothPass: z.number(),
  bothFail: z.number(),
  /** Labelled as failing, but passed by the judge. */
  missedFailures: z.number(),
  /** Labelled as passing, but failed by the judge. */
  falseFailures: z.number(),
});
export type ConfusionMatrix = z.infer<typeof ConfusionMatrix>;

/** How well the judge agrees with the labels. The rates leave out unscored answers, and are null if none remain. */
export const JudgeAgreement = z.object({
  agreement: z.number().nullable(),
  failRecall: z.number().nullable(),
  falseFailureRate: z.number().nullable(),
  kappa: z.number().nullable(),
  unscored: z.number(),
  confusion: ConfusionMatrix,
  /** The 95% interval of each rate. */
  intervals: z.record(z.enum(['agreement', 'failRecall', 'falseFailureRate', 'kappa']), Interval.nullable()),
});
export type JudgeAgreement = z.infer<typeof JudgeAgreement>;

export const Calibration = JudgeAgreement.extend({
  verdict: Verdict,
  /** Why the verdict is not a pass. */
  problems: z.array(z.string()),
  categories: z.record(z.string(), JudgeAgreement),
  disagreements: z.array(
    z.object({ id: z.string(), category: z.string(), label: z.enum(['pass', 'fail']), reasons: z.array(z.string()) }),
  ),
});
export type Calibration = z.infer<typeof Calibration>;

export function calibrationGate(
  grades: CalibrationGrade[],
  limits: { min_agreement: number; min_fail_recall: number },
): Calibration {
  const overall = agreementOf(grades);
  const failures = grades.filter(({ row }) => row.label === 'fail');
  const tests = [
    {
      subset: grades,
      minRate: limits.min_agreement,
      describe: (n: number, of: number) => `agrees with ${n} of ${of} labels`,
    },
    {
      subset: failures,
      minRate: limits.min_fail_recall,
      describe: (n: number, of: number) => `catches ${n} of ${of} failures`,
    },
  ].map(({ subset, minRate, describe }): [Verdict, string] => {
    if (subset.length === 0) return ['inconclusive', 'The calibration set needs answers that are labelled fail.'];
    const { confusion, unscored } = agreementOf(subset);
    const correct = confusion.bothPass + confusion.bothFail;
    const text = `The judge ${describe(correct, subset.length)}${unscored > 0 ? `, with ${unscored} unscored,` : ','} and needs ${Number((100 * minRate).toFixed(4))}%.`;
    const isEnough = (passed: number): boolean => reachesPercent({ passed, runs: subset.length }, 100 * minRate);
    return [isEnough(correct) ? 'pass' : isEnough(correct + unscored) ? 'inconclusive' : 'fail', text];
  });
  const verdicts = tests.map(([verdict]) => verdict);
  const verdict = verdicts.includes('fail') ? 'fail' : verdicts.includes('inconclusive') ? 'inconclusive' : 'pass';
  const unscoredBecause = commonReasons(grades.flatMap(({ graded }) => (isUnscored(graded) ? graded.unscored : [])));

  return {
    verdict,
    ...overall,
    problems:
      verdict === 'pass'
        ? []
        : [...new Set(tests.flatMap(([part, text]) => (part === 'pass' ? [] : text))), ...unscoredBecause],
    categories: Object.fromEntries(
      [...groupBy(grades, ({ row }) => row.category)].map(([name, part]) => [name, agreementOf(part)]),
    ),
    disagreements: grades.flatMap(({ row: { id, category, label }, graded }) =>
      isUnscored(graded) || graded.pass === (label === 'pass') ? [] : { id, category, label, reasons: graded.reasons },
    ),
  };
}

function agreementOf(grades: CalibrationGrade[]): JudgeAgreement {
  const count = (label: string, pass: boolean): number =>
    grades.filter(({ row, graded }) => row.label === label && !isUnscored(graded) && graded.pass === pass).length;
  const [bothPass, bothFail, missedFailures, falseFailures] = [
    count('pass', true),
    count('fail', false),
    count('fail', true),
    count('pass', false),
  ];
  const [good, bad] = [bothPass + falseFailures, bothFail + missedFailures];
  const scored = good + bad;
  const rateWithInterval = (passed: number, runs: number): [number, Interval] | [null, null] =>
    runs === 0 ? [null, null] : [passed / runs, wilsonInterval({ passed, runs }, Z.twoSided95)];
  const [agreement, agreementRange] = rateWithInterval(bothPass + bothFail, scored);
  const [failRecall, recallRange] = rateWithInterval(bothFail, bad);
  const [falseFailureRate, falseRange] = rateWithInterval(falseFailures, good);

  // Cohen's kappa (1960). Its interval is derived from the agreement's, with the agreement by chance held fixed.
  const chanceAgreement = (good * (bothPass + missedFailures) + bad * (bothFail + falseFailures)) / scored ** 2;
  const kappaOf = (observed: number): number => Math.max(-1, (observed - chanceAgreement) / (1 - chanceAgreement));
  const hasKappa = agreement !== null && chanceAgreement < 1;
  return {
    agreement,
    failRecall,
    falseFailureRate,
    kappa: hasKappa ? kappaOf(agreement) : null,
    unscored: grades.length - scored,
    confusion: { bothPass, bothFail, missedFailures, falseFailures },
    intervals: {
      agreement: agreementRange,
      failRecall: recallRange,
      falseFailureRate: falseRange,
      kappa: hasKappa ? [kappaOf(agreementRange[0]), kappaOf(agreementRange[1])] : null,
    },
  };
}

/** Grades are stored, so a retry can help only when some answers are unscored. Any other problem is permanent. */
export function calibrationFindings(calibration: Calibration | undefined): Finding[] {
  if (!calibration || calibration.verdict === 'pass') return [];
  const { verdict, unscored, problems } = calibration;
  if (verdict === 'inconclusive' && unscored > 0) return problems.map(brokenFinding);
  const remedy = 'See "changeover calibrate", and mend the judge, the rubrics or the calibration set.';
  return [permanentlyBrokenFinding([...problems, remedy].join(' '))];
}
