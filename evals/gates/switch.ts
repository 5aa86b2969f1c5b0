import { type Finding, type Gate, gateFrom, unmeasured } from './gate.ts';

export interface Readiness {
  /** What the canary's last look found. It has gone on since it was approved. */
  canary: Finding[];
  /** The findings on the canary that people have overridden. */
  accepted: Finding[];
  /** Why each release did not answer a trial request, if it did not. */
  candidateSilent: string | undefined;
  baselineSilent: string | undefined;
}

export type SwitchGate = Gate & { canRollBack: boolean };

/** A baseline that has stopped answering is no reason to stay on it, so that is reported and does not block. */
export function switchGate({ canary, accepted, candidateSilent, baselineSilent }: Readiness): SwitchGate {
  const fresh = canary.filter(
    ({ category, cause }) => cause !== 'thin' || !accepted.some((finding) => finding.category === category),
  );
  const gate = gateFrom(candidateSilent ? [...fresh, unmeasured(candidateSilent)] : fresh);
  return { ...gate, canRollBack: !baselineSilent };
}
