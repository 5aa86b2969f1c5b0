import type { Heard, Place, Plan, Ruling, Standing, Step } from '../evals/rollout.ts';

// How a rollout moves from place to place. Everything here is pure.

const NEXT: Record<Exclude<Step, 'switch'>, Step> = { suite: 'shadow', shadow: 'canary', canary: 'switch' };

export function enter(
  plan: Plan,
  step: Step,
  now: number,
  { version, seen, percent } = { version: 0, seen: 0, percent: plan.percent },
): Place {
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

export function awaitPeople(plan: Plan, place: Place, standing: Standing, now: number): Place {
  return {
    ...place,
    version: place.version + 1,
    state: standing.verdict === 'pass' ? 'awaiting_approval' : 'blocked',
    verdicts: place.verdicts + 1,
    seen: standing.look,
    standing,
    approvedBy: [],
    deadline: now + plan.approvals.expire,
  };
}

/** `facing` is the evidence that waited for people when the signal arrived. */
export function rule(plan: Plan, place: Place, decision: Heard, facing: string | undefined, now: number): Ruling {
  const refusal =
    misdirected(place, decision, facing) ??
    (decision.kind === 'extend' ? unfitShare(place, decision) : unfit(plan, place, decision));
  if (refusal) return { answer: refusal };
  const next = { ...place, version: place.version + 1 };
  return decision.kind === 'extend' ? extend(plan, next, decision.percent, now) : approve(plan, next, decision.by, now);
}

/** A decision counts only for the step and the evidence that the person had before them. */
function misdirected(
  place: Place,
  { kind, step, evidence, at }: Heard,
  facing: string | undefined,
): string | undefined {
  const current = place.standing?.evidence;
  if (kind !== 'extend' && !step) return `An ${kind === 'approve' ? 'approval' : kind} must name its step.`;
  if (step && step !== place.step) return `The rollout is at the ${place.step} step, not ${step}.`;
  if (!current || facing !== current) return `It came early: the ${place.step} step had no verdict to decide on.`;
  if (evidence && evidence !== current)
    return `${evidence} is not the current evidence. Read ${current}, and decide on that.`;
  if (kind !== 'extend' && !evidence && place.verdicts > 1) {
    return `The ${place.step} step has had ${place.verdicts} verdicts. Name the evidence, which is now ${current}.`;
  }
  return place.deadline !== undefined && at > place.deadline ? 'It came after the wait had expired.' : undefined;
}

function unfit(
  plan: Plan,
  { step, state, standing, approvedBy }: Place,
  { kind, by, hasReason }: Heard,
): string | undefined {
  const isDecider = (name: string): boolean => name.toLowerCase() === by.toLowerCase();
  if (kind === 'approve' && state === 'blocked')
    return `The ${step} gate did not pass, so there is nothing to approve.`;
  if (kind === 'override') {
    if (state !== 'blocked') return `The ${step} step is not blocked. Approve it instead.`;
    if (plan.emergency) return 'An emergency has no shadow or canary behind it, so its gates must pass.';
    if (!standing?.overridable)
      return 'Nobody overrides a must-pass category or a broken measurement. Extend or abort.';
    if (!hasReason) return 'An override needs a written reason.';
  }
  if (isDecider(plan.startedBy) && !plan.approvals.allowSelf)
    return `${by} started this rollout, so someone else must ${kind}.`;
  return approvedBy.some(isDecider) ? `${by} has already approved the ${step} step.` : undefined;
}

function unfitShare({ step, state, percent: current }: Place, { percent }: Heard): string | undefined {
  if (percent === undefined) return undefined;
  if (step !== 'canary' || state !== 'blocked') return 'Only a canary that is blocked can be given a larger share.';
  return percent < current
    ? `The share is ${current}%, and can only grow: conversations would otherwise change arms.`
    : undefined;
}

/** An override is its author's approval too, and takes as many people. */
function approve(plan: Plan, place: Place, by: string, now: number): Ruling {
  const approvedBy = [...place.approvedBy, by];
  const missing = plan.approvals.required - approvedBy.length;
  if (missing > 0) return { answer: `The ${place.step} step needs ${missing} more.`, place: { ...place, approvedBy } };
  if (place.step === 'switch')
    return { answer: 'The last checks run again, and then all traffic moves.', place: rerun(place, true) };
  const step = plan.emergency ? 'switch' : NEXT[place.step];
  return {
    answer: step === 'switch' ? 'All traffic moves once the last checks pass.' : `The ${step} step begins.`,
    place: enter(plan, step, now, place),
  };
}

function rerun(place: Place, approved: boolean): Place {
  return { ...place, state: 'running', standing: undefined, deadline: undefined, approved };
}

function extend(plan: Plan, place: Place, percent: number | undefined, now: number): Ruling {
  if (place.state === 'awaiting_approval') {
    return {
      answer: 'The wait for approval starts again.',
      place: { ...place, deadline: now + plan.approvals.expire },
    };
  }
  const again = rerun(place, false);
  const { extendsBy } = plan.timing[place.step];
  if ((!place.standing?.thin && percent === undefined) || extendsBy === 0)
    return { answer: 'The gate runs again, on whatever is unscored or new.', place: again };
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
