import { milliseconds } from '../evals/config.ts';
import { shadowGate } from '../evals/gates/shadow.ts';
import { total } from '../evals/gates/tally.ts';
import { figuresOf, shadowFigures } from '../evals/shadow/figures.ts';
import { readTools } from '../evals/shadow/reads.ts';
import { type Replay, replay, type Shadow } from '../evals/shadow/replay.ts';
import { priceOf } from '../evals/suite.ts';
import type { Conversation } from '../models/conversation.ts';
import { Redactor } from '../models/redaction/redactor.ts';
import { isUnscored } from '../models/service.ts';
import { evidenceOf } from '../store/evidence.ts';
import { type Sample, type Score, talliesOf, totalsOf } from '../store/samples.ts';
import { redactionKey } from '../store/serving.ts';
import { appliedVersion } from '../store/suites.ts';
import type { Look, Measure } from './look.ts';
import { drawEvenly, scoreSample } from './sampling.ts';

export const measureShadow: Measure = async (look) => {
  const { db, rollout, suite, place, now, closing } = look;
  const { shadow: rules } = suite.config.rollout;
  const sample: Sample = { rollout, step: 'shadow' };

  // The sample grows in step with the time that has passed, so that it covers the whole day and not its first hour.
  const from = place.since - milliseconds(rules.lookback);
  const elapsed = closing ? 1 : (now - from) / (place.until - from);
  const limit = Math.ceil(rules.sample * (place.extensions + 1) * elapsed) - total(await talliesOf(db, sample));
  await drawEvenly(look, sample, {
    look: look.look,
    arm: 'baseline',
    from,
    to: now,
    settleMs: milliseconds(suite.config.traffic.settle),
    limit,
  });

  const shadow = await shadowOf(look);
  const prices = {
    baseline: priceOf(suite, look.baseline.release.model),
    candidate: priceOf(suite, look.candidate.release.model),
  };
  const unscoredBecause = await scoreSample(look, sample, async (conversation, rubric) => {
    const replayed = await replay(shadow, conversation, rubric);
    return isUnscored(replayed)
      ? replayed
      : { ...scoreOf(conversation, replayed), figures: figuresOf(conversation, replayed, prices) };
  });

  const earlier = (await evidenceOf(db, [rollout.id])).flatMap(({ step, gate }) =>
    step === 'shadow' ? gate.findings : [],
  );
  const gate = shadowGate(await talliesOf(db, sample), suite.config, earlier);
  return { gate: { ...gate, ...shadowFigures(await totalsOf(db, sample)), unscoredBecause }, decided: closing };
};

/** Tools and redaction follow what is applied now: an admin who finds that a read writes need not wait for the rollout. */
async function shadowOf({ db, rollout, suite, candidate, judge, signal }: Look): Promise<Shadow> {
  const applied = (await appliedVersion(db, rollout.suite))?.suite ?? suite;
  const tools = applied.tools.filter(({ name }) =>
    suite.tools.some((frozen) => frozen.name === name && frozen.effect === 'read'),
  );
  return {
    candidate,
    judge,
    reads: readTools(tools, signal),
    redactor: new Redactor(await redactionKey(db), applied.config.traffic.redact),
  };
}

function scoreOf(conversation: Conversation, replayed: Replay): Score {
  const candidate = replayed.turns.some(({ answer }) => answer?.fault);
  // A replay tries again after an error and the live call did not, so errors are not held against the baseline.
  const baseline = conversation.fault !== undefined && conversation.fault !== 'error' && replayed.turns.length > 0;
  return {
    outcome: baseline && candidate ? 'tie' : replayed.outcome,
    faulted: baseline === candidate ? undefined : candidate ? 'candidate' : 'baseline',
    detail: replayed,
  };
}
