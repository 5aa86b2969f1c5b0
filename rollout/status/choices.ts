import type { Choice, Choices } from '../../api/rollouts/schemas.ts';
import type { Identity } from '../../store/access/tokens.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { DecisionKind, decisionPermissionRefusal } from '../decisions.ts';
import { hasCanary, isCandidateLive } from '../live.ts';
import { permissionRefusal } from '../roles.ts';
import { applyDecision } from '../transitions.ts';
import { approvalEffect, MAX_CANARY_PERCENT, type RolloutFacts } from './next-action.ts';
import { WORKFLOW_LOST } from './unwatched.ts';

/** What each decision would do to traffic if this person made it now, or why it would be refused. */
export function choicesFor(view: RolloutFacts, rollout: Rollout, caller: Identity, now: number): Choices {
  const choices = DecisionKind.options.map((kind): [DecisionKind, Choice] => {
    const choice =
      kind === 'abort' || kind === 'rollback' ? stopping(view, kind) : ruled(view, rollout, kind, caller, now);
    return [kind, 'refusal' in choice ? choice : (refusedRole(caller, kind) ?? choice)];
  });
  return Object.fromEntries(choices) as Choices;
}

export function largerShareFor(view: RolloutFacts, rollout: Rollout, caller: Identity, now: number): Choice {
  if (view.percent >= MAX_CANARY_PERCENT)
    return { refusal: `A canary gets at most ${MAX_CANARY_PERCENT}% of conversations.` };
  const choice = ruled(view, rollout, 'extend', caller, now, MAX_CANARY_PERCENT);
  const refusal = decisionPermissionRefusal(
    { kind: 'extend', role: caller.role, percent: MAX_CANARY_PERCENT },
    view.percent,
  );
  return 'refusal' in choice || refusal === undefined ? choice : { refusal };
}

function refusedRole({ role }: Identity, kind: DecisionKind): Choice | undefined {
  const refusal = permissionRefusal(role, kind);
  return refusal === undefined ? undefined : { refusal };
}

function stopping(view: RolloutFacts, kind: 'abort' | 'rollback'): Choice {
  const { state, ended, baseline, candidate, percent, wayBack, emergency } = view;
  if (state === 'switched') {
    if (kind === 'abort') return { refusal: 'It has switched, so it can only be rolled back.' };
    if (wayBack)
      return {
        effect: `All traffic goes from ${candidate} back to ${baseline} within a second. A newer rollout of this suite is aborted.${wayBack.doubt ? ` It is refused unless ${baseline} answers. ${wayBack.doubt}` : ''}`,
      };
    return { refusal: emergency ? `${baseline} is no longer served.` : 'Another rollout has switched since.' };
  }
  if (ended) return { refusal: 'The rollout has ended.' };
  if (isCandidateLive(view))
    return {
      effect: `The ${percent}% of conversations on ${candidate} go back to ${baseline} within a second, and the rollout ends.`,
    };
  return kind === 'abort' || hasCanary(view)
    ? { effect: `The rollout ends. No traffic moves: it is all on ${baseline}.` }
    : { refusal: `No traffic is on ${candidate} yet.` };
}

/** The workflow's own rule is asked, so that a button and its signal cannot disagree. */
function ruled(
  view: RolloutFacts,
  { plan, place, ending }: Rollout,
  kind: DecisionKind,
  { name, role }: Identity,
  now: number,
  percent?: number,
): Choice {
  if (ending) return { refusal: 'The rollout has ended.' };
  if (view.unwatched?.workflowLost) return { refusal: `${WORKFLOW_LOST}.` };
  if (!place?.standing) return { refusal: `The ${view.step} step is still running.` };
  const { evidence } = place.standing;
  const ruling = applyDecision(
    plan,
    place,
    {
      id: '',
      kind,
      by: name,
      role,
      at: now,
      step: place.step,
      evidence,
      percent,
      hasReason: true,
      shareNeedsApproval: true,
    },
    evidence,
    now,
  );
  if (!ruling.place) return { refusal: ruling.answer };
  if (percent !== undefined) {
    const alone = plan.approvals.required === 1;
    const others = ` It takes ${plan.approvals.required} approvers, and the smallest share that they name counts.`;
    return { effect: `The canary goes on, with more conversations on ${view.candidate}.${alone ? '' : others}` };
  }
  const staying = isCandidateLive(view)
    ? `${view.percent}% of conversations stay on ${view.candidate}.`
    : `All traffic stays on ${view.baseline}.`;
  if (kind === 'extend') return { effect: `${ruling.answer} ${staying}` };
  // Another approval can arrive at any moment, and make this one the last.
  if (ruling.place.state !== 'running')
    return { effect: `${ruling.answer} The last approval, which this may turn out to be, ${approvalEffect(view)}.` };
  return {
    effect: `This ${approvalEffect(view)}.${ruling.place.step === 'switch' ? ' The last checks run first.' : ''}`,
  };
}
