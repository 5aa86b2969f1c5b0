import type { Step } from '../evals/gates/step.ts';
import type { DecisionInput, DecisionResult } from './decisions.ts';
import type { RolloutPlan, RolloutState, VerdictSummary } from './state.ts';

// How a rollout moves from place to place. Everything here is pure.

const NEXT: Record<Exclude<Step, 'switch'>, Step> = { suite: 'shadow', shadow: 'canary', canary: 'switch' };

export function enterStep(
  plan: RolloutPlan,
  step: Step,
  now: number,
  { version, seen, percent } = { version: 0, seen: 0, percent: plan.percent },
): RolloutState {
  const until = now + plan.timing[step].lasts;
  return {
    version,
    seen,
    percent,
    step,
    state: 'running',
    since: now,
    until,
    extensions: 0,
    verdicts: 0,
    approved: true,
    approvedBy: [],
  };
}

export function awaitDecision(
  plan: RolloutPlan,
  place: RolloutState,
  standing: VerdictSummary,
  now: number,
): RolloutState {
  return {
    ...place,
    version: place.version + 1,
    state: standing.verdict === 'pass' ? 'awaiting_approval' : 'blocked',
    verdicts: place.verdicts + 1,
    seen: standing.look,
    standing,
    approvedBy: [],
    raises: undefined,
    deadline: now + plan.approvals.expire,
  };
}

/** `facing` is the evidence that waited for people when the signal arrived. */
export function applyDecision(
  plan: RolloutPlan,
  place: RolloutState,
  decision: DecisionInput,
  facing: string | undefined,
  now: number,
): DecisionResult {
  const refusal = misdirected(place, decision, facing) ?? unfit(plan, place, decision);
  if (refusal) return { answer: refusal };
  const next = { ...place, version: place.version + 1 };
  if (decision.kind !== 'extend') return approve(plan, next, decision.by, now);
  return raisesShare(place, decision) ? raise(plan, next, decision, now) : extend(plan, next, decision.percent, now);
}

/** The activity that receives such a decision has checked its role. */
function raisesShare(place: RolloutState, { kind, percent = 0, shareNeedsApproval = false }: DecisionInput): boolean {
  return kind === 'extend' && shareNeedsApproval && percent > place.percent;
}

/** A decision counts only for the step and the evidence that the person had before them. */
function misdirected(place: RolloutState, decision: DecisionInput, facing: string | undefined): string | undefined {
  const { kind, step, evidence, at } = decision;
  const current = place.standing?.evidence;
  const towardRisk = kind !== 'extend' || raisesShare(place, decision);
  if (towardRisk && !step)
    return `${kind === 'extend' ? 'A larger share' : `An ${kind === 'approve' ? 'approval' : kind}`} must name its step.`;
  if (step && step !== place.step) return `The rollout is at the ${place.step} step, not ${step}.`;
  if (!current || facing !== current) return `It came early: the ${place.step} step had no verdict to decide on.`;
  if (evidence && evidence !== current)
    return `${evidence} is not the current evidence. Read ${current}, and decide on that.`;
  if (towardRisk && !evidence && place.verdicts > 1) {
    return `The ${place.step} step has had ${place.verdicts} verdicts. Name the evidence, which is now ${current}.`;
  }
  return place.deadline !== undefined && at > place.deadline ? 'It came after the wait had expired.' : undefined;
}

/** What can be done about a block. */
function instead({ standing }: RolloutState): string {
  if (standing?.overridable) return standing.permanent ? 'Override or abort.' : 'Override, extend or abort.';
  return standing?.permanent ? 'Abort, mend the cause, and start again.' : 'Extend or abort.';
}

function unfit(plan: RolloutPlan, place: RolloutState, decision: DecisionInput): string | undefined {
  const { step, state, standing, approvedBy } = place;
  const { kind, hasReason } = decision;
  if (kind === 'extend') return unfitShare(plan, place, decision);
  if (kind === 'approve' && state === 'blocked')
    return `The ${step} gate did not pass, so there is nothing to approve.`;
  if (kind === 'override') {
    if (state !== 'blocked') return `The ${step} step is not blocked. Approve it instead.`;
    if (plan.emergency)
      return `An emergency has no shadow or canary behind it, so its gates must pass. ${instead(place)}`;
    if (!standing?.overridable)
      return `Nobody overrides a must-pass category or a broken measurement. ${instead(place)}`;
    if (!hasReason) return 'An override needs a written reason.';
  }
  return unfitPerson(plan, decision, approvedBy, { verb: kind, done: `approved the ${step} step` });
}

function unfitShare(plan: RolloutPlan, place: RolloutState, decision: DecisionInput): string | undefined {
  const { step, state, standing, percent: current, raises = [] } = place;
  const { percent } = decision;
  if (percent === undefined) return undefined;
  if (step !== 'canary' || state !== 'blocked') return 'Only a canary that is blocked can be given a larger share.';
  if (percent < current)
    return `The share is ${current}%, and can only grow: conversations would otherwise change arms.`;
  if (!raisesShare(place, decision)) return undefined;
  if (!standing?.thin) return `More traffic cannot lift this block, so the share stays. ${instead(place)}`;
  const agreed = raises.map(({ by }) => by);
  return unfitPerson(plan, decision, agreed, { verb: 'raise its share', done: 'agreed to a larger share' });
}

function unfitPerson(
  { startedBy, approvals }: RolloutPlan,
  { by }: DecisionInput,
  counted: string[],
  { verb, done }: Record<'verb' | 'done', string>,
): string | undefined {
  const isDecider = (name: string): boolean => name.toLowerCase() === by.toLowerCase();
  if (isDecider(startedBy) && !approvals.allowSelf) return `${by} started this rollout, so someone else must ${verb}.`;
  return counted.some(isDecider) ? `${by} has already ${done}.` : undefined;
}

/** It takes as many people as an approval. If they name different shares, all have agreed to the smallest. */
function raise(
  plan: RolloutPlan,
  place: RolloutState,
  { by, percent = 0 }: DecisionInput,
  now: number,
): DecisionResult {
  const raises = [...(place.raises ?? []), { by, percent }];
  const missing = plan.approvals.required - raises.length;
  if (missing > 0) return { answer: `A larger share needs ${missing} more.`, place: { ...place, raises } };
  return extend(plan, place, Math.min(...raises.map((one) => one.percent)), now);
}

/** An override is its author's approval too, and takes as many people. */
function approve(plan: RolloutPlan, place: RolloutState, by: string, now: number): DecisionResult {
  const approvedBy = [...place.approvedBy, by];
  const missing = plan.approvals.required - approvedBy.length;
  if (missing > 0) return { answer: `The ${place.step} step needs ${missing} more.`, place: { ...place, approvedBy } };
  if (place.step === 'switch')
    return { answer: 'The last checks run again, and then all traffic moves.', place: rerun(place, true) };
  const step = plan.emergency ? 'switch' : NEXT[place.step];
  return {
    answer: step === 'switch' ? 'All traffic moves once the last checks pass.' : `The ${step} step begins.`,
    place: enterStep(plan, step, now, place),
  };
}

function rerun(place: RolloutState, approved: boolean): RolloutState {
  return { ...place, state: 'running', standing: undefined, deadline: undefined, approved };
}

function extend(plan: RolloutPlan, place: RolloutState, percent: number | undefined, now: number): DecisionResult {
  if (place.state === 'awaiting_approval') {
    return {
      answer: 'The wait for approval starts again.',
      place: { ...place, deadline: now + plan.approvals.expire },
    };
  }
  const again = rerun(place, false);
  const { extendsBy } = plan.timing[place.step];
  if ((!place.standing?.thin && percent === undefined) || extendsBy === 0) {
    const answer = place.standing?.permanent
      ? `The wait starts again, but an extension cannot lift this block. ${instead(place)}`
      : 'The gate runs again, on whatever is unscored or new.';
    return { answer, place: again };
  }
  return {
    answer: `The ${place.step} step gathers more traffic${percent ? `, with ${percent}% on the candidate` : ''}.`,
    place: {
      ...again,
      until: now + extendsBy,
      extensions: place.extensions + 1,
      extendedAt: now,
      percent: percent ?? place.percent,
    },
  };
}
