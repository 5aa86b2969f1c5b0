import { Evaluation } from '../evals/evaluation.ts';
import type { Finding } from '../evals/gates/gate.ts';
import { type Readiness, switchGate } from '../evals/gates/switch.ts';
import type { Caller } from '../models/caller.ts';
import { isUnscored } from '../models/service.ts';
import { judgedTimes } from '../store/canary.ts';
import { decisionsOf } from '../store/decisions.ts';
import { evidenceOf } from '../store/evidence.ts';
import { fateOf } from '../store/fates.ts';
import { storedLedger } from '../store/ledger.ts';
import { judgeBothArms, readCanary } from './canary.ts';
import type { Look, Measure } from './look.ts';

export const measureSwitch: Measure = async (look) => {
  const { db, rollout, suite, judge, now } = look;
  const calibrating = await Evaluation.recall({
    suite,
    judge,
    assistants: [],
    ledger: storedLedger(db),
    calibrate: true,
    now,
  });
  await calibrating.run({});
  const [candidateSilent, baselineSilent] = await Promise.all([silence(look.candidate), silence(look.baseline)]);
  const gate = switchGate({
    canary: rollout.plan.emergency ? undefined : await lastLook(look),
    accepted: await overridden(look),
    calibrationProblems: calibrating.calibration?.problems ?? [],
    candidateSilent,
    baselineSilent,
    baselineRetiresOn: (await fateOf(db, rollout.suite, look.baseline.release)).retiresOn,
  });
  return { gate, decided: true };
};

/** The canary has gone on since its verdict. */
async function lastLook(look: Look): Promise<Readiness['canary']> {
  await judgeBothArms(look);
  const judged = await judgedTimes(look.db, look.rollout);
  return { findings: (await readCanary(look, { bar: 'final' })).findings, ageMs: judged && look.now - judged.last };
}

async function overridden({ db, id }: Look): Promise<Finding[]> {
  const decisions = await decisionsOf(db, [id]);
  const verdicts = (await evidenceOf(db, [id])).filter(({ step }) => step === 'canary' || step === 'switch');
  const accepted = decisions.filter(({ kind, outcome }) => kind === 'override' && outcome === 'accepted');
  // An override may leave its evidence unnamed only while the step has had one verdict, which is then its first.
  return accepted.flatMap(
    ({ step, evidence }) =>
      verdicts.find((one) => (evidence ? one.id === evidence : one.step === step))?.gate.findings ?? [],
  );
}

async function silence(model: Caller): Promise<string | undefined> {
  const reply = await model.trial();
  return isUnscored(reply) ? reply.unscored : undefined;
}
