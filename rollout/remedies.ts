import { type Remedy, remediesOf } from '../evals/gates/gate.ts';
import type { Finding } from '../evals/gates/result.ts';
import type { Step } from '../evals/gates/step.ts';

// What can lift a blocked gate, and how to say that to people.

export interface BlockedStep {
  step: Step;
  emergency: boolean;
}

/**
 * The remedies that are possible at this step. More traffic cannot help the suite or an emergency, and an emergency
 * allows no override.
 */
function remediesAt({ step, emergency }: BlockedStep, finding: Finding): Remedy[] {
  const possible = remediesOf(finding).filter((remedy) =>
    remedy === 'traffic' ? step !== 'suite' && !emergency : remedy !== 'override' || !emergency,
  );
  return possible.length > 0 ? possible : ['restart'];
}

/** What can lift all of a gate's findings together. */
export interface UnblockOptions {
  /** What to do first. */
  first: 'restart' | 'override' | 'extend';
  /** Whether an extension would retry unscored work, and whether it would gather more traffic. */
  retry: boolean;
  traffic: boolean;
  /** Whether a finding would still need an override after any extension. */
  needsOverride: boolean;
}

export function unblockOptions(blocked: BlockedStep, findings: Finding[]): UnblockOptions {
  const perFinding = findings.map((finding) => remediesAt(blocked, finding));
  const any = (remedy: Remedy): boolean => perFinding.some((remedies) => remedies.includes(remedy));
  if (any('restart')) return { first: 'restart', retry: false, traffic: false, needsOverride: false };
  return {
    first: perFinding.every((remedies) => remedies.includes('override')) ? 'override' : 'extend',
    retry: any('retry'),
    traffic: any('traffic'),
    needsOverride: perFinding.some((remedies) => remedies.every((remedy) => remedy === 'override')),
  };
}

const RETRY = 'to try again once the cause is put right';

function forTraffic({ step }: BlockedStep): string {
  return step === 'switch' ? 'once the canary, which stays live, has had more traffic' : 'to gather more traffic';
}

/** A sentence to show under a finding. */
export function remedyText(blocked: BlockedStep, finding: Finding): string {
  const texts: Record<Remedy, string> = {
    retry: `extend ${RETRY}`,
    traffic: `extend ${forTraffic(blocked)}`,
    override: 'an approver overrides with a reason',
    restart: 'abort, mend the cause, and start a new rollout',
  };
  return `To lift this: ${remediesAt(blocked, finding)
    .map((remedy) => texts[remedy])
    .join(', or ')}.`;
}

/** What to do about a blocked gate. It quotes no finding, so it can go in a notice. `effect` is what an override does. */
export function unblockAdvice(blocked: BlockedStep, findings: Finding[], effect?: string): string {
  const { first, retry, traffic, needsOverride } = unblockOptions(blocked, findings);
  const purpose = [retry && RETRY, traffic && forTraffic(blocked)].filter(Boolean).join(', and ');
  const override = `Override with a reason${effect ? `, which ${effect}` : ''}`;
  if (first === 'restart')
    return 'Abort, mend the cause, and start again. Neither an extension nor an override can lift this block.';
  if (first === 'extend') {
    const rest = needsOverride ? 'After that, the rest will take an override.' : 'This gate cannot be overridden.';
    return `Extend ${purpose}, or abort. ${rest}`;
  }
  if (!purpose) return `${override}, or abort. An extension cannot lift this block.`;
  return `${override}. Or extend ${purpose}${needsOverride ? ', which can lift only part of this' : ''}, or abort.`;
}
