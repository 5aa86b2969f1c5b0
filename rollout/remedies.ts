import { type Remedy, remediesOf } from '../evals/gates/gate.ts';
import type { Finding } from '../evals/gates/result.ts';
import type { Step } from '../evals/gates/step.ts';

// What can lift a block, and the words for it. The dashboard uses this too.

/** Where a gate is blocked. */
export interface BlockedStep {
  step: Step;
  emergency: boolean;
}

/** Traffic adds nothing to the suite or to an emergency, and nothing is overridden in an emergency. */
export function remediesAt({ step, emergency }: BlockedStep, finding: Finding): Remedy[] {
  const possible = remediesOf(finding).filter((remedy) =>
    remedy === 'traffic' ? step !== 'suite' && !emergency : remedy !== 'override' || !emergency,
  );
  return possible.length > 0 ? possible : ['restart'];
}

/** The way past all of a gate's findings together. */
export interface UnblockOptions {
  first: 'restart' | 'override' | 'extend';
  /** What an extension would give. Neither, if it could only start the wait again. */
  retry: boolean;
  traffic: boolean;
  /** Whether a finding would still need an override after any extension. */
  needsOverride: boolean;
}

export function unblockOptions(setting: BlockedStep, findings: Finding[]): UnblockOptions {
  const each = findings.map((finding) => remediesAt(setting, finding));
  const any = (remedy: Remedy): boolean => each.some((remedies) => remedies.includes(remedy));
  if (any('restart')) return { first: 'restart', retry: false, traffic: false, needsOverride: false };
  return {
    first: each.every((remedies) => remedies.includes('override')) ? 'override' : 'extend',
    retry: any('retry'),
    traffic: any('traffic'),
    needsOverride: each.some((remedies) => remedies.every((remedy) => remedy === 'override')),
  };
}

const RETRY = 'to try again once the cause is put right';

function forTraffic({ step }: BlockedStep): string {
  return step === 'switch' ? 'once the canary, which stays live, has had more traffic' : 'to gather more traffic';
}

/** One sentence, to stand under a finding. */
export function remedyText(setting: BlockedStep, finding: Finding): string {
  const texts: Record<Remedy, string> = {
    retry: `extend ${RETRY}`,
    traffic: `extend ${forTraffic(setting)}`,
    override: 'an approver overrides with a reason',
    restart: 'abort, mend the cause, and start a new rollout',
  };
  return `To lift this: ${remediesAt(setting, finding)
    .map((remedy) => texts[remedy])
    .join(', or ')}.`;
}

/** What to do about a blocked gate. It quotes no finding, so it can go in a notice. `effect` is what an override does. */
export function unblockAdvice(setting: BlockedStep, findings: Finding[], effect?: string): string {
  const { first, retry, traffic, needsOverride } = unblockOptions(setting, findings);
  const purpose = [retry && RETRY, traffic && forTraffic(setting)].filter(Boolean).join(', and ');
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
