import { callsOfArm } from '../evals/canary/calls.ts';
import {
  type CanaryFigures,
  costIncrease,
  costObjection,
  gapObjection,
  splitObjection,
} from '../evals/canary/conditions.ts';
import { baselinePerCandidate } from '../evals/canary/design.ts';
import { countedTallies, looksOf } from '../evals/canary/looks.ts';
import { milliseconds } from '../evals/config.ts';
import { type CanaryGate, canaryGate, type Reading } from '../evals/gates/canary.ts';
import { changedParts, partsUsed } from '../evals/gates/reach.ts';
import { total } from '../evals/gates/tally.ts';
import { gradeLive, NO_CATEGORY } from '../evals/online/judging.ts';
import { priceOf, type Rubric } from '../evals/suite.ts';
import { costOf } from '../models/price.ts';
import type { Arm } from '../models/route.ts';
import { isUnscored, type Unscored } from '../models/service.ts';
import type { Prompt } from '../providers/prompts.ts';
import { canaryFigures, earliestIn, judgedTimes, servedSince } from '../store/canary.ts';
import { draw } from '../store/draws.ts';
import { evidenceOf } from '../store/evidence.ts';
import { leaseCanary } from '../store/routes.ts';
import { reopenResumed, type Sample, type Score, talliesOf } from '../store/samples.ts';
import { knownPromptsOf } from '../store/suites.ts';
import { type Conversation, latencyOf, usageOf } from '../traffic/conversation.ts';
import { plainCategory } from '../traffic/names.ts';
import type { Look, Measure } from './look.ts';
import { drawEvenly, drawQuotas, scoreSample } from './sampling.ts';

/** A lease outlasts two missed looks, and a worker's restart. */
const LEASE = { looks: 3, atLeastMs: 30_000 };

export type CanaryEvidence = CanaryGate & {
  figures: CanaryFigures;
  costIncrease: number | null;
  /** Whether a closing test was read on complete data, which spends its part of the budget. */
  closed: boolean;
};

export const measureCanary: Measure = async (look) => {
  const { db, rollout, suite, place, now, closing } = look;
  const running = place.state === 'running';
  const unscoredBecause = await judgeBothArms(look);
  const coverage = {
    from: place.since,
    to: now - milliseconds(suite.config.traffic.settle),
    judged: await judgedTimes(db, rollout),
  };
  // An extension may change the share, or follow a fix to the app, so the split is counted from the latest.
  const split = splitObjection(await servedSince(db, rollout, place.extendedAt ?? 0), rollout.percent);
  const objections = [gapObjection(coverage, rollout.plan.timing.canary.looksEvery), split].flatMap(
    (objection) => objection ?? [],
  );
  const gate = await readCanary(look, {
    bar: closing ? 'final' : 'early',
    closing: closing && running,
    objections,
  });

  const longEnough = now - place.since >= milliseconds(suite.config.rollout.canary.min);
  const settled = gate.findings.every(({ topic }) => topic === 'cost');
  // While people decide, the canary is still live, and only a regression is news.
  return {
    gate: { ...gate, unscoredBecause },
    decided: gate.verdict === 'fail' || (running && (closing || (longEnough && settled))),
  };
};

export async function readCanary(
  { db, rollout, suite, baseline, candidate }: Look,
  { bar, closing, objections = [] }: Omit<Reading, 'closing'> & { closing?: boolean },
): Promise<CanaryEvidence> {
  const figures = await canaryFigures(db, rollout);
  const increase = costIncrease(figures);
  const cost = costObjection(increase, suite.config.rollout.canary.max_cost_increase);
  const earlier = (await evidenceOf(db, [rollout.id])).filter(({ step }) => step === 'canary');
  const tallies = countedTallies(await talliesOf(db, { rollout, step: 'canary' }), earlier);
  const closings = earlier.filter(({ gate }) => (gate as CanaryEvidence).closed).length;
  const reading = {
    bar,
    closing: closing ? closings : undefined,
    objections: [...objections, ...(cost ? [cost] : [])],
  };
  const changed = changedParts(baseline.release, candidate.release);
  const gate = canaryGate(looksOf(tallies, suite.config.categories, changed), suite, reading);
  return {
    ...gate,
    figures,
    costIncrease: increase,
    closed: !!closing && gate.findings.every(({ cause }) => cause !== 'broken'),
  };
}

/** Keeps the canary on the route, and judges what has been answered since the last look. Returns why any is unscored. */
export async function judgeBothArms(look: Look): Promise<string[]> {
  const { db, rollout, suite, now } = look;
  const { config } = suite;
  const { lasts, looksEvery } = rollout.plan.timing.canary;
  const sample: Sample = { rollout, step: 'canary' };
  const since = await leaseCanary(db, rollout.id, Math.max(LEASE.looks * looksEvery, LEASE.atLeastMs), now);
  const settleMs = milliseconds(config.traffic.settle);
  const window = { look: look.look, from: now - settleMs - looksEvery, to: now, settleMs };

  // Under the cap everything is drawn, also what came late. Over it, each look takes its part from its own hours.
  const allowed = Math.ceil((config.rollout.canary.cap * (now - since + looksEvery)) / Math.max(lasts, looksEvery));
  const capped = (await servedSince(db, rollout, 0)).candidate > allowed;
  const drawn = total((await talliesOf(db, sample)).filter(({ arm }) => arm === 'candidate'));
  await drawEvenly(look, sample, {
    ...window,
    from: capped ? window.from : 0,
    arm: 'candidate',
    limit: allowed - drawn,
  });
  await reopenResumed(db, sample, now - settleMs);
  const known = await knownPromptsOf(db, rollout.suite);
  const scoreArm = (arm: Arm): Promise<string[]> =>
    scoreSample(look, sample, ({ conversation }, rubric) => score(look, conversation, arm, rubric, known), arm);
  const first = await scoreArm('candidate');

  // The baseline comes from the same hours, since quality moves with the time of day.
  const baseline = {
    ...window,
    from: Math.min(window.from, (await earliestIn(db, rollout, look.look)) ?? now),
    arm: 'baseline' as const,
  };
  const own = (await talliesOf(db, sample)).filter((tally) => tally.look === look.look);
  const wanted = (name: string | null): number => {
    const count = (side: string): number => total(own.filter(({ arm, category }) => arm === side && category === name));
    return baselinePerCandidate(config, name ?? undefined) * count('candidate') - count('baseline');
  };
  await drawQuotas(
    look,
    sample,
    baseline,
    [...config.categories, NO_CATEGORY].map((name) => [plainCategory(name), wanted(name)]),
  );
  await draw(db, sample, { ...baseline, limit: wanted(null) });
  return [...new Set([...first, ...(await scoreArm('baseline'))])];
}

async function score(
  look: Look,
  conversation: Conversation,
  arm: Arm,
  rubric: Rubric | undefined,
  known: Prompt[],
): Promise<Score | Unscored> {
  const { all: calls, graded, fault, errored } = callsOfArm(conversation, look.rollout.id, arm);
  const grade = await gradeLive(look.judge, rubric, { ...conversation, fault }, graded);
  if (isUnscored(grade)) return grade;
  const { release } = look[arm];
  const [costUsd, latencyMs] = [costOf(usageOf(calls), priceOf(look.suite, release.model)), latencyOf(calls)];
  const figures = {
    ...(costUsd !== null && { costUsd }),
    ...(latencyMs !== undefined && calls.length > 0 && { latencyMs: latencyMs / calls.length }),
  };
  const reached = partsUsed(calls, look.candidate.release, known, release);
  return { outcome: grade.pass ? 'pass' : 'fail', faulted: errored ? arm : undefined, figures, reached, detail: grade };
}
