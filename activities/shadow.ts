import { milliseconds } from '../evals/config.ts';
import { shadowGate } from '../evals/gates/shadow.ts';
import { total } from '../evals/gates/tally.ts';
import { type Replay, replay } from '../evals/replay.ts';
import type { Conversation } from '../models/conversation.ts';
import { isUnscored } from '../models/service.ts';
import { evidenceOf } from '../store/evidence.ts';
import { draw, type Sample, type Score, talliesOf } from '../store/samples.ts';
import type { Measure } from './look.ts';
import { scoreSample } from './scoring.ts';

export const measureShadow: Measure = async (look) => {
  const { db, rollout, suite, place, now, closing } = look;
  const { shadow } = suite.config.rollout;
  const sample: Sample = { rollout, step: 'shadow' };

  // The sample grows in step with the time that has passed, so that it covers the whole day and not its first hour.
  const from = place.since - milliseconds(shadow.lookback);
  const elapsed = closing ? 1 : (now - from) / (place.until - from);
  const wanted = Math.ceil(shadow.sample * (place.extensions + 1) * elapsed);
  await draw(db, sample, {
    look: look.look,
    arm: 'baseline',
    from,
    to: now - milliseconds(suite.config.traffic.settle),
    limit: wanted - total(await talliesOf(db, sample)),
  });

  const unscoredBecause = await scoreSample(look, sample, async (conversation, rubric) => {
    const replayed = await replay(look, conversation, rubric);
    return isUnscored(replayed) ? replayed : scoreOf(conversation, replayed);
  });
  const earlier = (await evidenceOf(db, [rollout.id])).flatMap(({ step, gate }) =>
    step === 'shadow' ? gate.findings : [],
  );
  const gate = shadowGate(await talliesOf(db, sample), suite.config, earlier);
  return { gate: { ...gate, unscoredBecause }, decided: closing };
};

function scoreOf(conversation: Conversation, replayed: Replay): Score {
  const candidate = replayed.turns.some(({ fault }) => fault);
  // A replay tries again after an error and the live call did not, so errors are not held against the baseline.
  const baseline = conversation.fault !== undefined && conversation.fault !== 'error';
  return {
    outcome: baseline && candidate ? 'tie' : replayed.outcome,
    faulted: baseline === candidate ? undefined : candidate ? 'candidate' : 'baseline',
    divergences: replayed.turns.reduce((sum, { divergences }) => sum + divergences.length, 0),
    detail: replayed,
  };
}
