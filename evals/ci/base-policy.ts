import { changesBetween, withStricterRules } from '../../project/changes/suite-changes.ts';
import type { Suite } from '../../project/schema/suite.ts';
import { InputError } from '../../util/errors.ts';
import { contentHash } from '../../util/hash.ts';
import { listFirstFew } from '../../util/lists.ts';
import { brokenFinding, gateFromFindings } from '../gates/gate.ts';
import type { Gate } from '../gates/result.ts';
import { type Assistant, assistantId } from '../suite/assistant.ts';
import type { ProposedChange } from './change-gate.ts';

// What `gate --base` does with a change. It is decided in two steps, so that a change that needs no run calls no target.

/** A verdict that was reached without running a case. */
export interface Settled {
  settled: Gate & { skipped: boolean };
}

export interface FileFacts {
  /** The git revision, as the user named it. */
  ref: string;
  today: Suite;
  /** The suite at `ref`: an error if it cannot be read there, and undefined if it does not exist there. */
  base: Suite | InputError | undefined;
  /** Whether a trigger file, or one of the suite's own files, differs from `ref`. */
  triggered: boolean;
}

/** The first step: whether there is anything to compare. */
export function decideFromFiles({ ref, today, base, triggered }: FileFacts): Settled | { base: Suite } {
  if (base instanceof InputError)
    return inconclusive(`The suite at ${ref} cannot be read, so there is no baseline. ${base.message}`);
  if (!base) return skipped(`${today.config.suite} is not in ${ref}, so there is nothing to compare it with yet.`);
  // The content is compared too, because a prompt can be a symbolic link to a file that no trigger names.
  if (!triggered && contentHash(base) === contentHash(today))
    return skipped(`No trigger file differs from ${ref}, so nothing was run.`);
  return { base };
}

type Side = Pick<Assistant, 'id' | 'release' | 'target'>;

export interface ReleaseFacts<A extends Side> {
  ref: string;
  today: Suite;
  base: Suite;
  /** The changed trigger files that belong to the app. */
  appFiles: string[];
  /** The text of `--reason`. */
  reasonFlag: string | undefined;
  candidate: A;
  baseRelease: Side['release'];
  /** Undefined if the base has a target that is not running and has no stored results. */
  baseAssistant: A | undefined;
}

export interface ComparisonPlan<A extends Side> {
  baseline: A;
  /** Today's cases, with the rules that the change is judged by. */
  suite: Suite;
  change: ProposedChange;
}

/** The second step: what the candidate is compared with, and by whose rules. */
export function planComparison<A extends Side>(facts: ReleaseFacts<A>): Settled | ComparisonPlan<A> {
  const { ref, today, base, appFiles, candidate, baseRelease, baseAssistant } = facts;
  const reason = reasonFor(facts);
  const hasTarget = (today.config.target ?? base.config.target) !== undefined;
  const appChanged = appFiles.length > 0;
  const sameSettings = assistantId(baseRelease, base.config) === assistantId(candidate.release, today.config);
  const sameRevision = baseAssistant?.target ? baseAssistant.id === candidate.id : !appChanged;
  const sameRelease = sameSettings && (!hasTarget || sameRevision);

  const compareWith = (baseline: A, rules: Suite): ComparisonPlan<A> => ({
    baseline,
    // The base's model may no longer be listed, and its price is still needed.
    suite: { ...rules, models: { ...rules.models, models: { ...base.models.models, ...rules.models.models } } },
    change: {
      ...changesBetween(base, today),
      rules: rules.config.gate,
      sameRelease,
      reason,
      untested: hasTarget ? [] : appFiles,
    },
  });
  const stricterRules = (): Suite => withStricterRules(base, today, { sameRelease });

  if (sameRelease && reason) return compareWith(candidate, today);
  if (sameRelease && hasTarget && appChanged) return inconclusive(targetDidNotChange(candidate, appFiles));
  if (sameRelease) return compareWith(candidate, stricterRules());
  if (baseAssistant) return compareWith(baseAssistant, stricterRules());
  return inconclusive(baseTargetIsMissing(ref));
}

/** `gate.reason` counts only in the change that rewrites it, so that an old reason cannot excuse a new change. */
function reasonFor({ reasonFlag, base, today }: ReleaseFacts<Side>): string | undefined {
  const { reason } = today.config.gate;
  return reasonFlag?.trim() || (reason === base.config.gate.reason ? undefined : reason);
}

function targetDidNotChange({ target }: Side, appFiles: string[]): string {
  return `The target reports revision ${target?.revision} for both the base and this change, and it is never compared with itself. Check that it runs this change. If ${listFirstFew(appFiles)} cannot change an answer, leave them out of triggers or give a reason.`;
}

function baseTargetIsMissing(ref: string): string {
  return `The base's target is not running, and none of its results are stored. Run the app as it is at ${ref} and pass its URL as --base-target, or run "changeover eval" on that revision first and keep .changeover/cache.`;
}

function skipped(note: string): Settled {
  return { settled: { ...gateFromFindings([]), notes: [note], skipped: true } };
}

function inconclusive(message: string): Settled {
  return { settled: { ...gateFromFindings([brokenFinding(message)]), notes: [], skipped: false } };
}
