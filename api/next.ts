import type { Place, Step } from '../evals/rollout.ts';
import type { Rollout } from '../store/rollouts.ts';

/** Who must do what next. `who` is null when nobody has to do anything. */
export interface Next {
  who: string | null;
  what: string;
  commands: string[];
  /** When a wait for people expires. */
  by?: string;
}

interface Subject {
  id: string;
  suite: string;
  baseline: string;
  candidate: string;
  step: Step;
}

const nobody = (what: string, ...commands: string[]): Next => ({ who: null, what, commands });

export function nextFor(subject: Subject, rollout: Rollout): Next {
  const { id, suite, baseline, candidate, step } = subject;
  const { place, ending, percent } = rollout;
  const startAgain = `changeover rollout start MODEL --suite ${suite}`;
  switch (ending) {
    case 'switched':
      return {
        who: 'The release lead',
        what: `Set "assistant_model: ${candidate}" in the suite's file, and apply it. ${baseline} stays as the way back.`,
        commands: ['changeover apply', `changeover rollout rollback ${id} --reason TEXT`],
      };
    case 'rejected':
    case 'rolled_back':
      return {
        who: 'The release lead',
        what: `Stay on ${baseline}. Read what failed${step === 'suite' ? ' and send those cases to the provider' : ''}, then roll out a fixed version.`,
        commands: [`changeover rollout report ${id}`, startAgain],
      };
    case 'aborted':
    case 'expired':
      return nobody(`All traffic is on ${baseline}. A new rollout reuses the suite's results.`, startAgain);
    case null:
      break;
  }

  if (!place)
    return nobody('Waiting for a worker to take it up. If this lasts, check that a worker and Temporal are running.');
  if (place.state !== 'running')
    return { ...waiting(subject, rollout, place), by: new Date(place.deadline ?? 0).toISOString() };
  const doing: Record<Step, string> = {
    suite: 'Both releases are running the golden set.',
    shadow: `Real traffic is being replayed on ${candidate}. Users see only ${baseline}.`,
    canary: `${percent}% of conversations are on ${candidate}. A regression rolls it back by itself.`,
    switch: 'The last checks are running before all traffic moves.',
  };
  return nobody(doing[step], `changeover rollout watch ${id}`, `changeover rollout abort ${id} --reason TEXT`);
}

function waiting(
  { id, candidate }: Subject,
  { plan, percent }: Rollout,
  { step, state, standing, approvedBy }: Place,
): Next {
  const { required, allowSelf } = plan.approvals;
  const excluded = [...(allowSelf ? [] : [plan.startedBy]), ...approvedBy];
  const count = required - approvedBy.length;
  const approvers = `${count === 1 ? 'An approver' : `${count} approvers`}${excluded.length > 0 ? ` other than ${excluded.join(' and ')}` : ''}`;
  const effect: Record<Step, string> = {
    suite: 'starts the shadow, which users do not see',
    shadow: `puts ${percent}% of conversations on ${candidate}`,
    canary: `moves all traffic to ${candidate}`,
    switch: `moves all traffic to ${candidate}`,
  };
  const abort = `changeover rollout abort ${id} --reason TEXT`;
  const evidence = `--step ${step} --evidence ${standing?.evidence}`;
  if (state === 'awaiting_approval') {
    const commands = [`changeover rollout approve ${id} ${evidence}`, abort];
    return { who: approvers, what: `Approve the ${step} step, which ${effect[step]}, or abort.`, commands };
  }

  const more = standing?.thin && plan.timing[step].extendsBy > 0 ? 'gather more traffic' : 'try unscored work again';
  const commands = [`changeover rollout extend ${id} --reason TEXT`, abort];
  if (!standing?.overridable) {
    return {
      who: 'A lead or an approver',
      what: `Extend to ${more}, or abort. This gate cannot be overridden.`,
      commands,
    };
  }
  return {
    who: approvers,
    what: `Override with a reason, which ${effect[step]}. Or extend to ${more}, or abort.`,
    commands: [`changeover rollout override ${id} ${evidence} --reason TEXT`, ...commands],
  };
}
