import { baselinePerCandidate } from '../evals/canary/design.ts';
import { type CanarySize, forecastCanary } from '../evals/canary/forecast.ts';
import { type CanaryData, canaryDataOf } from '../evals/canary/gate-data.ts';
import { AVERAGED_FIGURES } from '../evals/canary/means.ts';
import { slowThresholdsOf } from '../evals/canary/metrics.ts';
import type { Observation } from '../evals/canary/observation.ts';
import { recentFindings } from '../evals/canary/recent.ts';
import type { Series } from '../evals/canary/series.ts';
import { type CanaryGateOptions, canaryGate, isCanaryDecided } from '../evals/gates/canary.ts';
import type { Verdict } from '../evals/gates/result.ts';
import { switchGate } from '../evals/gates/switch.ts';
import type { Random } from '../examples/simulator/random.ts';
import type { Arm } from '../traffic/route-schemas.ts';
import { categories, config, poisson, suite, TRAFFIC } from './shop.ts';

// Simulates whole canaries under the default rules, with a look every hour by the product's own gates.

export interface CanaryScenario extends Partial<CanarySize> {
  perDay?: number;
  /** Replaces every category's own pass rate. */
  rate?: number;
  /** The candidate's drop in each category, in points. The drops begin after hour `from`. */
  drops?: Record<string, number>;
  from?: number;
  /** Traffic and quality rise and fall by the hour and by the day, in both arms alike. */
  swings?: boolean;
  /** How long the canary stays live after it has passed, until it is approved. */
  waitHours?: number;
}

export interface SimulatedCanary {
  /** The canary's verdict, or the switch's if the canary passed. */
  verdict: Verdict;
  hour: number;
  passedAt?: number;
  judged: number;
}

/** How often each event happens to a conversation, in both arms, so that every test has a chance of a false alarm. */
const EVENT_RATES = { error: 0.005, abandoned: 0.02, late: 0.003, media: 0.03, tooLong: 0.01, goesOn: 0.6 };

function observe(random: Random, look: number, arm: Arm, category: string, failRate: number): Observation {
  const happens = (chance: number): boolean => random() < chance;
  // Log-logistic, whose tail is as heavy as a provider's: the 99th percentile is six times the median.
  const around = (median: number): number => median * (1 / random() - 1) ** 0.4;
  const turns = 1 + Math.floor(Math.log(random()) / Math.log(EVENT_RATES.goesOn));
  const unseen = happens(EVENT_RATES.media) ? 'media' : happens(EVENT_RATES.tooLong) ? 'too_long' : null;
  const [failed, tokens] = [happens(failRate), around(1500) * turns];
  const [erred, abandoned, late] = [
    happens(EVENT_RATES.error),
    happens(EVENT_RATES.abandoned),
    happens(EVENT_RATES.late),
  ];
  const [slowestTurnMs, firstTokenMs] = [around(3000), around(500)];
  const inOneCall = (happened: boolean): number => Number(happened && happens(1 / turns));
  const figures = {
    turns,
    turnFailed: unseen ? undefined : inOneCall(failed),
    abandoned: Number(abandoned),
    late: Number(late),
    callErred: inOneCall(erred),
    callAbandoned: inOneCall(abandoned),
    callLate: inOneCall(late),
    slowestTurnMs,
    firstTokenMs,
    turnMs: slowestTurnMs / turns ** 0.3,
    streamFirstTokenMs: firstTokenMs / turns ** 0.3,
    tokens,
    costUsd: tokens / 1e6,
  };
  const [outcome, faulted] = [unseen ? 'unseen' : failed ? 'fail' : 'pass', erred ? arm : null] as const;
  return { look, arm, category, outcome, faulted, unseen, reached: null, count: 1, figures, at: look + random() };
}

function simulateHour(scenario: CanaryScenario, hour: number, dayFactor: number, random: Random): Observation[] {
  const { perDay = 15_000, percent = 5, rate, drops = {}, from = 0, swings } = scenario;
  const wave = Math.sin((2 * Math.PI * hour) / 24);
  const [busy, bad] = swings ? [1 + 0.8 * wave, dayFactor * (1 + 0.5 * wave) * (0.75 + 0.5 * random())] : [1, 1];
  return Object.entries(TRAFFIC).flatMap(([name, [share, own]]) => {
    const [arriving, failRate] = [(busy * perDay * share) / 24, bad * (1 - (rate ?? own))];
    const drawn = poisson((arriving * percent) / 100, random);
    const others = Math.min(
      baselinePerCandidate(config, name) * drawn,
      poisson(arriving * (1 - percent / 100), random),
    );
    const drop = hour > from ? (drops[name] ?? 0) / 100 : 0;
    return [
      ...Array.from({ length: drawn }, () => observe(random, hour, 'candidate', name, failRate + drop)),
      ...Array.from({ length: others }, () => observe(random, hour, 'baseline', name, failRate)),
    ];
  });
}

/**
 * Adds one hour's counts. The product recounts everything at each look, which is too slow for thousands of canaries.
 */
function append(data: CanaryData, more: CanaryData): void {
  const extend = (series: Series, added: Series | undefined): void => {
    for (const [name, own] of added ?? []) series.set(name, [...(series.get(name) ?? []), ...own]);
  };
  extend(data.graded, more.graded);
  extend(data.seen, more.seen);
  for (const [metric, series] of data.metrics) extend(series, more.metrics.get(metric));
  for (const figure of AVERAGED_FIGURES) {
    for (const [name, added] of more.moments[figure]) {
      const held = data.moments[figure].get(name);
      if (!held) data.moments[figure].set(name, added);
      else
        for (const arm of ['baseline', 'candidate'] as const)
          for (const moment of ['count', 'sum', 'squares'] as const) held[arm][moment] += added[arm][moment];
    }
  }
}

/** Runs from the canary's start until it is stopped or blocked, or until the switch's gate gives its verdict. */
export function simulateCanary(scenario: CanaryScenario, random: Random): SimulatedCanary {
  const { days = 7, waitHours = 0 } = scenario;
  const usual = Array.from({ length: 24 }, (_, hour) => simulateHour({}, hour, 1, random)).flat();
  const slow = slowThresholdsOf(usual, config.rollout.canary.max_latency_ratio);
  const [data, observations] = [canaryDataOf([], categories), [] as Observation[]];
  let [dayFactor, passedAt] = [1, undefined as number | undefined];
  for (let hour = 1; ; hour++) {
    if (hour % 24 === 1) dayFactor = 0.5 + random();
    const added = simulateHour(scenario, hour, dayFactor, random);
    observations.push(...added);
    append(data, canaryDataOf(added, categories, [], slow));

    const closing = passedAt === undefined && hour >= 24 * days;
    const options: CanaryGateOptions = closing ? { bar: 'final', closing: 0 } : { bar: 'early' };
    const gate = canaryGate(data, suite, options);
    const ended = (verdict: Verdict): SimulatedCanary => ({ verdict, hour, passedAt, judged: observations.length });
    if (gate.verdict === 'fail') return ended('fail');
    if (passedAt === undefined && (closing || isCanaryDecided(gate, hour >= 72))) {
      if (gate.verdict !== 'pass') return ended(gate.verdict);
      passedAt = hour;
    }
    if (passedAt !== undefined && hour >= passedAt + waitHours) return ended(switchVerdict(data, observations));
  }
}

function switchVerdict(data: CanaryData, observations: Observation[]): Verdict {
  const findings = [...canaryGate(data, suite, { bar: 'final' }).findings, ...recentFindings(observations, config)];
  const probes = { candidateProbeError: undefined, baselineProbeError: undefined, baselineRetiresOn: undefined };
  return switchGate({ canary: { findings, ageMs: 0 }, accepted: [], calibration: [], ...probes }).verdict;
}

/** The canary size that the forecast advises for this much traffic, knowing only the mix of categories. */
export function advisedSize(perDay: number): CanarySize | null {
  const weights = new Map(Object.entries(TRAFFIC).map(([name, [share]]) => [name, share]));
  return forecastCanary(config, { perDay, weights, passRates: new Map() }, { percent: 5, days: 7 }).enough;
}
