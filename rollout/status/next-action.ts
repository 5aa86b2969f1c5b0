import type { Next, RolloutView } from '../../api/rollouts/schemas.ts';
import type { Step } from '../../evals/gates/step.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { hasCanary, isCandidateLive } from '../live.ts';
import { unblockAdvice, unblockOptions } from '../remedies.ts';
import type { RolloutState } from '../state.ts';
import { describeUnwatchedTraffic, LEASE_LAPSED_ADVICE, WORKFLOW_LOST, WORKFLOW_LOST_ADVICE } from './unwatched.ts';

export type RolloutFacts = Omit<RolloutView, 'next' | 'headline' | 'choices' | 'largerShare'>;

interface Files {
  /** Whether the route is still as this rollout left it. */
  current: boolean;
  /** What the project's files need in order to agree with it. */
  changes: string[];
}

const nobody = (what: string, ...commands: string[]): Next => ({ who: null, what, commands });

export const MAX_CANARY_PERCENT = 50;

export function approvalEffect(subject: RolloutFacts): string {
  const { step, emergency, candidate, percent } = subject;
  if (emergency) return `moves all traffic to ${candidate}, with no shadow, canary or way back`;
  if (hasCanary(subject)) return `moves all traffic to ${candidate}`;
  return step === 'shadow'
    ? `puts ${percent}% of conversations on ${candidate}`
    : 'starts the shadow, which users do not see';
}

export function nextActionFor(subject: RolloutFacts, rollout: Rollout, files: Files): Next {
  const { id, baseline, candidate, step, percent, unwatched } = subject;
  const { place } = rollout;
  if (rollout.ending) return afterwards(subject, files);
  const abort = `changeover rollout abort ${id} --reason TEXT`;
  if (unwatched?.workflowLost) {
    const what = `${WORKFLOW_LOST}, and ${describeUnwatchedTraffic(unwatched, subject)}. ${WORKFLOW_LOST_ADVICE}`;
    return { who: 'An admin', what, commands: [abort] };
  }
  if (unwatched && place?.state === 'running')
    return {
      who: 'An admin',
      what: `The canary has lapsed, and all traffic is on ${baseline}. ${LEASE_LAPSED_ADVICE}`,
      commands: [abort],
    };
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
  return nobody(doing[step], `changeover rollout watch ${id}`, abort);
}

function afterwards(
  { id, suite, baseline, candidate, step, state, gates, wayBack: open }: RolloutFacts,
  { current, changes }: Files,
): Next {
  const who = 'The release lead';
  const startAgain = `changeover rollout start MODEL --suite ${suite}`;
  const wayBack = open ? [`changeover rollout rollback ${id} --reason TEXT`] : [];
  if (changes.length > 0) {
    const live = state === 'switched' ? candidate : baseline;
    const what = `${live} is live, and the suite's files do not say so: ${changes.join(', and ')}. Then apply them.${open ? ' The second command is the way back.' : ''}`;
    return { who, what, commands: ['changeover apply', ...wayBack] };
  }
  if (state === 'switched') {
    return current
      ? nobody(
          `${candidate} is live.${open ? ` ${open.doubt ?? `${baseline} stays as the way back.`}` : ''}`,
          ...wayBack,
        )
      : nobody('Another rollout has switched since.');
  }
  if (gates[step]?.verdict !== 'fail')
    return nobody(`It left all traffic on ${baseline}. A new rollout reuses the suite's results.`, startAgain);
  return step === 'suite'
    ? {
        who,
        what: `Stay on ${baseline}. Send the failing examples to the provider, and roll out its next version.`,
        commands: [`changeover rollout report ${id} --examples failing.jsonl`, startAgain],
      }
    : {
        who,
        what: `Stay on ${baseline}. ${candidate} failed on real traffic: add cases like those to the golden set, and roll out a fixed version.`,
        commands: [startAgain],
      };
}

function waiting(
  subject: RolloutFacts,
  { plan }: Rollout,
  { step, state, standing, approvedBy, raises = [] }: RolloutState,
): Next {
  const { id, baseline, candidate, percent, gates, unwatched } = subject;
  const { required, allowSelf } = plan.approvals;
  const approvers = (counted: string[]): string => {
    const excluded = [...(allowSelf ? [] : [plan.startedBy]), ...counted];
    const count = required - counted.length;
    return `${count === 1 ? 'An approver' : `${count} approvers`}${excluded.length > 0 ? ` other than ${excluded.join(' and ')}` : ''}`;
  };
  const meanwhile = unwatched
    ? ` The canary has lapsed, and all traffic is on ${baseline}. ${LEASE_LAPSED_ADVICE}`
    : isCandidateLive(subject)
      ? ` Until then, ${percent}% of conversations stay on ${candidate}.`
      : '';
  const effect = approvalEffect(subject);
  const decide = (kind: string): string =>
    `changeover rollout ${kind} ${id} --step ${step} --evidence ${standing?.evidence}`;
  const abort = `changeover rollout abort ${id} --reason TEXT`;
  if (state === 'awaiting_approval') {
    return {
      who: approvers(approvedBy),
      what: `Approve the ${step} step, which ${effect}, or abort.${meanwhile}`,
      commands: [decide('approve'), abort],
    };
  }

  const findings = gates[step]?.findings ?? [];
  const { first, retry, traffic } = unblockOptions(subject, findings);
  const canRaise = step === 'canary' && traffic && percent < MAX_CANARY_PERCENT;
  const agreed = raises.map((one) => `${one.by} has agreed to ${one.percent}%. `).join('');
  const raising = approvers(raises.map(({ by }) => by)).replace(/^A/, 'a');
  return {
    who: first === 'override' ? approvers(approvedBy) : 'A lead or an approver',
    what: `${unblockAdvice(subject, findings, effect)}${canRaise ? ` ${agreed}A larger share takes ${raising}.` : ''}${meanwhile}`,
    commands: [
      ...(first === 'override' ? [`${decide('override')} --reason TEXT`] : []),
      ...(retry || traffic ? [`changeover rollout extend ${id} --reason TEXT`] : []),
      ...(canRaise ? [`${decide('extend')} --percent N --reason TEXT`] : []),
      abort,
    ],
  };
}
