import { groupBy, type Objection } from '../gates/gate.ts';
import type { Sides } from '../gates/suite.ts';
import { isWorse, largestDropIn, type Test } from './comparison.ts';
import type { Topic } from './design.ts';
import { SLOW_SHARES, slowLimits } from './latency.ts';
import type { Observation } from './observation.ts';
import { type Series, totalOf, UNKNOWN } from './series.ts';

// What a canary compares between its arms besides the judge's grades.

const TIMES = ['slowestTurnMs', 'firstTokenMs'] as const;
type Time = (typeof TIMES)[number];

/** By category: what counts as slow, at each quantile. */
export type SlowMs = Map<string, Record<Time, number[]>>;

export function slowMsOf(observations: Observation[], ratio: number): SlowMs {
  const baseline = observations.filter(({ arm }) => arm === 'baseline');
  const limitsOf = (own: Observation[], time: Time): number[] =>
    slowLimits(
      own.flatMap(({ figures }) => figures?.[time] ?? []),
      ratio,
    ).map(({ ms }) => ms);
  return new Map(
    [...groupBy(baseline, ({ category }) => category ?? UNKNOWN)].map(([name, own]) => [
      name,
      { slowestTurnMs: limitsOf(own, 'slowestTurnMs'), firstTokenMs: limitsOf(own, 'firstTokenMs') },
    ]),
  );
}

export interface Measure {
  topic: Topic;
  /** Undefined where it was not measured. */
  isBad: (observation: Observation, slow: SlowMs) => boolean | undefined;
  /** Says what happened, up to "in 3 of 40 conversations". */
  what: string;
  remedy?: string;
  /** Under these shares of the candidate's conversations, an excess is let through, or is for a person to decide on. */
  mattersFrom?: number;
  failsFrom?: number;
  /** Whether an excess that might be chance must also be ruled out, as a drop in a category must. */
  ruledOut?: boolean;
}

const isSet = (figure: number | undefined): boolean | undefined => (figure === undefined ? undefined : figure > 0);

const isUnseenFor =
  (reason: Observation['unseen']): Measure['isBad'] =>
  ({ outcome, unseen }) =>
    outcome === 'unscored' ? undefined : unseen === reason;

function slowness(topic: Topic, time: Time, what: string): Measure[] {
  return SLOW_SHARES.map((share, at) => ({
    topic,
    isBad({ category, figures }, slow) {
      const ms = figures?.[time];
      return ms === undefined ? undefined : ms > (slow.get(category ?? UNKNOWN)?.[time][at] ?? Infinity);
    },
    what: `${what} longer than max_latency_ratio allows, by the baseline's ${Math.round(100 * (1 - share))}th percentile,`,
    remedy: 'If it is slow by design, raise rollout.canary.max_latency_ratio.',
    mattersFrom: share,
  }));
}

export const ERRORS: Measure = {
  topic: 'errors',
  isBad: ({ outcome, faulted }) => outcome === 'error' || faulted !== null,
  what: 'The candidate had errors',
  ruledOut: true,
};

export const MEASURES: Measure[] = [
  ERRORS,
  {
    topic: 'abandoned',
    isBad: ({ figures }) => isSet(figures?.abandoned),
    what: "The app left before the candidate's answer had ended",
    ruledOut: true,
  },
  {
    topic: 'late',
    isBad: ({ figures }) => isSet(figures?.late),
    what: 'The candidate was so late to begin that the gateway turned to the baseline',
    remedy: 'After the switch, nothing will answer in its place.',
    failsFrom: 0.05,
  },
  {
    topic: 'turns',
    isBad: ({ figures }) => isSet(figures?.turnFailed),
    what: 'Each turn fails more often on the candidate. One turn, drawn by lot, failed',
  },
  ...slowness('latency', 'slowestTurnMs', 'A turn of the candidate took'),
  ...slowness('first token', 'firstTokenMs', "The candidate's first token took"),
  {
    topic: 'too long',
    isBad: isUnseenFor('too_long'),
    what: 'The judge refused to read the candidate, as it does when text is too long,',
    ruledOut: true,
  },
  {
    topic: 'media',
    isBad: isUnseenFor('media'),
    what: 'The candidate dealt with images, audio or files, which the judge does not see,',
    failsFrom: Infinity,
  },
];

export function badCounts({ baseline, candidate }: Sides): string {
  return `${candidate.runs - candidate.passed} of ${candidate.runs} conversations, against the baseline's ${baseline.runs - baseline.passed} of ${baseline.runs}`;
}

export function measureObjection(measure: Measure, series: Series, test: Test): Objection | undefined {
  const { topic, what, remedy, mattersFrom = 0, failsFrom = 0, ruledOut } = measure;
  const sides = totalOf(series);
  const share = 1 - sides.candidate.passed / sides.candidate.runs;
  if (!(share > 0 && share >= mattersFrom)) return undefined;
  const found = `${what} in ${badCounts(sides)}.`;

  if (isWorse(series, test)) {
    const verdict = share >= failsFrom ? 'fail' : 'inconclusive';
    return {
      topic,
      size: share,
      verdict,
      cause: 'worse',
      mustPass: false,
      message: remedy ? `${found} ${remedy}` : found,
    };
  }
  if (!ruledOut || largestDropIn(series, test.z) <= test.limit) return undefined;
  const message = `${found} That does not rule out ${test.limit} points more.`;
  return { topic, size: share, verdict: 'inconclusive', cause: 'thin', message };
}
