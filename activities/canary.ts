import { milliseconds } from '../evals/config.ts';
import { type CanaryGate, canaryGate } from '../evals/gates/canary.ts';
import { gradeLive } from '../evals/online.ts';
import { isUnscored } from '../models/service.ts';
import { draw } from '../store/draws.ts';
import { leaseCanary } from '../store/routes.ts';
import { reopenResumed, type Sample, talliesOf } from '../store/samples.ts';
import type { Look, Measure } from './look.ts';
import { scoreSample } from './sampling.ts';

const CANDIDATE_PER_LOOK = 2000;
const BASELINE_PER_CANDIDATE = 3;

/** A lease outlasts two missed looks, and a worker's restart. */
const LEASE = { looks: 3, atLeastMs: 30_000 };

export const measureCanary: Measure = async (look) => {
  const { suite, place, now, closing } = look;
  const gate = await lookAtCanary(look, closing ? 'final' : 'early');
  const longEnough = now - place.since >= milliseconds(suite.config.rollout.canary.min);
  // While people decide, the canary is still live, and only a regression is news.
  const due = place.state === 'running' && (closing || (longEnough && gate.verdict === 'pass'));
  return { gate, decided: due || gate.verdict === 'fail' };
};

/** Keeps the canary on the route, and judges what both arms have answered since the last look. */
export async function lookAtCanary(look: Look, bar: 'early' | 'final'): Promise<CanaryGate> {
  const { db, rollout, suite, judge, now } = look;
  const every = milliseconds(suite.config.rollout.canary.check_every);
  const sample: Sample = { rollout, step: 'canary' };
  await leaseCanary(db, rollout.id, Math.max(LEASE.looks * every, LEASE.atLeastMs));

  const settleMs = milliseconds(suite.config.traffic.settle);
  const window = { look: look.look, to: now, settleMs };
  await db.transaction().execute(async (tx) => {
    const times = await draw(tx, sample, { ...window, arm: 'candidate', from: 0, limit: CANDIDATE_PER_LOOK });
    // The same hours for both arms, since quality moves with the time of day.
    const from = Math.min(now - settleMs - every, ...times.map(Number));
    await draw(tx, sample, { ...window, arm: 'baseline', from, limit: BASELINE_PER_CANDIDATE * times.length });
  });
  await reopenResumed(db, sample, now - settleMs);

  const unscoredBecause = await scoreSample(look, sample, async (conversation, rubric) => {
    // An outage is no measure of an answer, in either arm, so errors are compared apart.
    if (conversation.fault === 'error') return { outcome: 'error', detail: {} };
    const grade = await gradeLive(judge, rubric, conversation);
    return isUnscored(grade) ? grade : { outcome: grade.pass ? 'pass' : 'fail', detail: grade };
  });
  return { ...canaryGate(await talliesOf(db, sample), suite, bar), unscoredBecause };
}
