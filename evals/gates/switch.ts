import { type Finding, type Gate, gateFrom, unmeasured } from './gate.ts';

export interface Readiness {
  /** What the canary's last look found. */
  canary: Finding[];
  /** Why each release did not answer a trial request, if it did not. */
  candidateSilent: string | undefined;
  baselineSilent: string | undefined;
}

export type SwitchGate = Gate & { canRollBack: boolean };

/** A baseline that has stopped answering is no reason to stay on it, so that is reported and does not block. */
export function switchGate({ canary, candidateSilent, baselineSilent }: Readiness): SwitchGate {
  // A thin category was accepted with the canary's approval. A regression, or unscored work since then, was not.
  const fresh = canary.filter(({ cause }) => cause !== 'thin');
  const gate = gateFrom(candidateSilent ? [...fresh, unmeasured(candidateSilent)] : fresh);
  return { ...gate, canRollBack: !baselineSilent };
}
