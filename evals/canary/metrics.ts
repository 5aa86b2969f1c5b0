import { groupBy } from '../../util/lists.ts';
import type { Objection } from '../gates/gate.ts';
import type { ArmCounts } from '../gates/result.ts';
import { isWorse, largestDropIn, leansWorse, type TestSettings } from './comparison.ts';
import type { TestTopic } from './design.ts';
import { SLOW_SHARES, slowLimits } from './latency.ts';
import type { Observation } from './observation.ts';
import { type Series, seriesTotal, UNKNOWN_CATEGORY } from './series.ts';

// The yes-or-no metrics on which a canary compares its arms, besides the judge's grades.

const TIMES = ['slowestTurnMs', 'firstTokenMs', 'turnMs', 'streamFirstTokenMs'] as const;
type Time = (typeof TIMES)[number];

/** The latency, in milliseconds, above which a conversation is slow: by category, then by figure, then by quantile. */
export type SlowThresholds = Map<string, Record<Time, number[]>>;

export function slowThresholdsOf(observations: Observation[], ratio: number): SlowThresholds {
  const baseline = observations.filter(({ arm }) => arm === 'baseline');
  const limitsOf = (own: Observation[], time: Time): number[] =>
    slowLimits(
      own.flatMap(({ figures }) => figures?.[time] ?? []),
      ratio,
    ).map(({ ms }) => ms);
  return new Map(
    [...groupBy(baseline, ({ category }) => category ?? UNKNOWN_CATEGORY)].map(([name, own]) => [
      name,
      Object.fromEntries(TIMES.map((time) => [time, limitsOf(own, time)])) as Record<Time, number[]>,
    ]),
  );
}

export interface CanaryMetric {
  topic: TestTopic;
  /** Returns undefined if this was not measured for the conversation. */
  isBad: (observation: Observation, slow: SlowThresholds) => boolean | undefined;
  /** The start of the finding's message, which goes on with "in 3 of 40 conversations". */
  what: string;
  remedy?: string;
  /**
   * Shares of the candidate's conversations. Below `mattersFrom` a significant excess is ignored. Below `failsFrom` it
   * blocks for a person to decide, instead of failing.
   */
  mattersFrom?: number;
  failsFrom?: number;
  /**
   * Whether an excess that is likely but not yet significant blocks, until it is ruled out as a category's drop would
   * be.
   */
  ruledOut?: boolean;
}

const isSet = (figure: number | undefined): boolean | undefined => (figure === undefined ? undefined : figure > 0);

const isUnseenFor =
  (reason: Observation['unseen']): CanaryMetric['isBad'] =>
  ({ outcome, unseen }) =>
    outcome === 'unscored' ? undefined : unseen === reason;

function slowness(topic: TestTopic, time: Time, what: string, shares = SLOW_SHARES): CanaryMetric[] {
  return shares.map((share, at) => ({
    topic,
    isBad({ category, figures }, slow) {
      const ms = figures?.[time];
      return ms === undefined ? undefined : ms > (slow.get(category ?? UNKNOWN_CATEGORY)?.[time][at] ?? Infinity);
    },
    what: `${what} longer than max_latency_ratio allows, by the baseline's ${Math.round(100 * (1 - share))}th percentile,`,
    remedy: 'If it is slow by design, raise rollout.canary.max_latency_ratio.',
    mattersFrom: share,
  }));
}

export const ERROR_METRIC: CanaryMetric = {
  topic: 'errors',
  isBad: ({ outcome, faulted }) => outcome === 'error' || faulted !== null,
  what: 'The candidate had errors',
  ruledOut: true,
};

const AT_THE_MEDIAN = SLOW_SHARES.slice(0, 1);

/** Metrics of the same topic split that topic's budget. Only the first of them that objects is reported. */
export const CANARY_METRICS: CanaryMetric[] = [
  ERROR_METRIC,
  {
    topic: 'errors',
    isBad: ({ figures }) => isSet(figures?.callErred),
    what: 'One call, drawn by lot, ended in an error',
  },
  {
    topic: 'abandoned',
    isBad: ({ figures }) => isSet(figures?.abandoned),
    what: "The app left before the candidate's answer had ended",
    ruledOut: true,
  },
  {
    topic: 'abandoned',
    isBad: ({ figures }) => isSet(figures?.callAbandoned),
    what: 'The app left one call, drawn by lot, before its end',
  },
  {
    topic: 'late',
    isBad: ({ figures }) => isSet(figures?.late),
    what: 'The candidate was so late to begin that the gateway turned to the baseline',
    remedy: 'After the switch, nothing will answer in its place.',
    failsFrom: 0.05,
  },
  {
    topic: 'late',
    isBad: ({ figures }) => isSet(figures?.callLate),
    what: 'One call, drawn by lot, began very late',
    failsFrom: 0.05,
  },
  {
    topic: 'turns',
    isBad: ({ figures }) => isSet(figures?.turnFailed),
    what: 'Each turn fails more often on the candidate. One turn, drawn by lot, failed',
  },
  ...slowness('latency', 'slowestTurnMs', "The candidate's slowest turn took"),
  ...slowness('latency', 'turnMs', 'One turn, drawn by lot, took', AT_THE_MEDIAN),
  ...slowness('first token', 'firstTokenMs', "The candidate's slowest first token took"),
  ...slowness('first token', 'streamFirstTokenMs', 'One first token, drawn by lot, took', AT_THE_MEDIAN),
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

export function describeBadCounts({ baseline, candidate }: ArmCounts): string {
  return `${candidate.runs - candidate.passed} of ${candidate.runs} conversations, against the baseline's ${baseline.runs - baseline.passed} of ${baseline.runs}`;
}

/**
 * Tests all categories together, and then each must-pass category alone, since the noise of the rest could hide a
 * problem there. These tests split the metric's budget.
 */
export function metricObjection(
  measure: CanaryMetric,
  series: Series,
  mustPass: string[],
  testFor: (part: number) => TestSettings,
): Objection | undefined {
  const apart = series.size > 1 ? mustPass : [];
  const test = testFor(apart.length > 0 ? 1 / 2 : 1);
  const inOne = (name: string): Objection | undefined =>
    excess(measure, new Map([[name, series.get(name) ?? []]]), testFor(1 / (2 * apart.length)), `In ${name}: `);
  return excess(measure, series, test) ?? apart.map(inOne).find(Boolean) ?? doubt(measure, series, test);
}

const badShare = ({ candidate }: ArmCounts): number => 1 - candidate.passed / candidate.runs;

function excess(measure: CanaryMetric, series: Series, test: TestSettings, where = ''): Objection | undefined {
  const { topic, what, remedy, mattersFrom = 0, failsFrom = 0 } = measure;
  const sides = seriesTotal(series);
  const size = badShare(sides);
  if (!(size > 0 && size >= mattersFrom && isWorse(series, test))) return undefined;
  const message = `${where}${what} in ${describeBadCounts(sides)}.${remedy ? ` ${remedy}` : ''}`;
  return {
    topic,
    size,
    verdict: size >= failsFrom ? 'fail' : 'inconclusive',
    cause: 'worse',
    mustPass: false,
    message,
  };
}

function doubt(
  { topic, what, ruledOut }: CanaryMetric,
  series: Series,
  { z, limit }: TestSettings,
): Objection | undefined {
  if (!ruledOut || largestDropIn(series, z) <= limit || !leansWorse(series)) return undefined;
  const sides = seriesTotal(series);
  const message = `${what} in ${describeBadCounts(sides)}. That does not rule out ${limit} points more.`;
  return { topic, size: badShare(sides), verdict: 'inconclusive', cause: 'thin', mustPass: false, message };
}
