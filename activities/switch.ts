import type { Finding } from '../evals/gates/gate.ts';
import { switchGate } from '../evals/gates/switch.ts';
import type { Caller } from '../models/caller.ts';
import { isUnscored } from '../models/service.ts';
import { decisionsOf } from '../store/decisions.ts';
import { evidenceOf } from '../store/evidence.ts';
import { lookAtCanary } from './canary.ts';
import type { Look, Measure } from './look.ts';

export const measureSwitch: Measure = async (look) => {
  const [candidateSilent, baselineSilent] = await Promise.all([silence(look.candidate), silence(look.baseline)]);
  const { findings: canary } = await lookAtCanary(look, 'final');
  return {
    gate: switchGate({ canary, accepted: await overridden(look), candidateSilent, baselineSilent }),
    decided: true,
  };
};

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
