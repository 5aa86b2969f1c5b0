import { switchGate } from '../evals/gates/switch.ts';
import type { Caller } from '../models/caller.ts';
import { isUnscored } from '../models/service.ts';
import { lookAtCanary } from './canary.ts';
import type { Measure } from './look.ts';

export const measureSwitch: Measure = async (look) => {
  const [candidateSilent, baselineSilent] = await Promise.all([silence(look.candidate), silence(look.baseline)]);
  const { findings: canary } = await lookAtCanary(look, 'final');
  return { gate: switchGate({ canary, candidateSilent, baselineSilent }), decided: true };
};

async function silence(model: Caller): Promise<string | undefined> {
  const reply = await model.trial();
  return isUnscored(reply) ? reply.unscored : undefined;
}
