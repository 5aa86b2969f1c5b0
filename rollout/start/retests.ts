import { atBest } from '../../evals/gates/gate.ts';
import type { ArmCounts } from '../../evals/gates/result.ts';
import { type Gate } from '../../evals/gates/result.ts';
import type { PairCounts } from '../../evals/gates/shadow.ts';
import type { Step } from '../../evals/gates/step.ts';
import { largestDrop, Z } from '../../evals/statistics/intervals.ts';
import { signTest } from '../../evals/statistics/sign-test.ts';

// Each rollout sees new traffic, so without a limit enough tries would pass any release.

/** A category that an equal candidate would lose this badly 1 time in 100 is taken to be on its way to failing. */
const LOSING = { chance: 0.01, z: Z.oneSided99 };

/** What an ended rollout measured on real traffic. */
export interface PastRollout {
  id: string;
  candidateId: string;
  /** Oldest first. */
  verdicts: { step: Step; gate: Gate }[];
  /** The gate as it stood at the last look, which may have given no verdict. */
  lastLook?: { step: Step; gate: Gate };
}

export interface RetestCheck {
  refusal?: string;
  /** The rollout that this one would be the retest of. */
  retestOf?: string;
  warnings: string[];
}

/** `attempts` are those of the candidate's model against the same baseline, whatever the suite's files were. */
export function checkRetestLimit(attempts: PastRollout[], candidate: { id: string; model: string }): RetestCheck {
  const failed = attempts.filter(wentAgainst);
  const [first, second] = failed.filter(({ candidateId }) => candidateId === candidate.id);
  if (first && second) {
    return {
      refusal: `${candidate.model} failed on real traffic in ${first.id}, and again in ${second.id}. A rollout that was stopped while it was losing counts too. Running it once more cannot change that: roll out another model, or a mended prompt or tools.`,
      warnings: [],
    };
  }
  // No rule can tell a mended prompt from one with a space added, so the approvers are told.
  const others = failed.filter(({ candidateId }) => candidateId !== candidate.id).map(({ id }) => id);
  const warning = `${candidate.model} failed on real traffic with another prompt, tools, parameters or provider, in ${others.join(', ')}. Check that this release mends that.`;
  return { retestOf: first?.id, warnings: others.length > 0 ? [warning] : [] };
}

/** Stopping just before the verdict buys no fresh try. A broken measurement says nothing of the candidate. */
function wentAgainst({ verdicts, lastLook }: PastRollout): boolean {
  const onTraffic = verdicts.filter(({ step }) => step !== 'suite');
  const last = lastLook?.step === 'suite' ? undefined : lastLook;
  const endedAt = (last ?? onTraffic.at(-1))?.step;
  const final = [onTraffic.at(-1), last].flatMap((one) => (one && one.step === endedAt ? one.gate.findings : []));
  if (final.some(({ verdict }) => verdict === 'fail')) return true;
  if (final.some(({ cause, permanent }) => cause === 'broken' && permanent)) return false;
  if (onTraffic.some(({ gate }) => gate.verdict === 'fail')) return true;
  if (!last) return false;
  const passed = last.gate.verdict === 'pass' && onTraffic.some(({ step }) => step === last.step);
  return !passed && Object.values(last.gate.categories).some((category) => isLosing(last.step, category));
}

/** Unscored conversations count for the candidate. */
function isLosing(step: Step, category: unknown): boolean {
  if (step === 'shadow') {
    const { wins, losses, unscored } = category as PairCounts;
    return signTest(wins + unscored, losses) < LOSING.chance;
  }
  const { baseline, candidate } = category as ArmCounts;
  return largestDrop(atBest(candidate), baseline, LOSING.z) < 0;
}
