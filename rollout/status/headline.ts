import type { GateView } from '../../api/rollouts/schemas.ts';
import type { CanaryGate } from '../../evals/gates/canary.ts';
import type { Finding, FindingCause } from '../../evals/gates/result.ts';
import type { ShadowGate } from '../../evals/gates/shadow.ts';
import type { Step } from '../../evals/gates/step.ts';
import type { ShadowFigures } from '../../evals/shadow/figures.ts';
import { formatList, pluralize } from '../../util/wording.ts';
import { unblockOptions } from '../remedies.ts';
import { approvalEffect, type RolloutFacts } from './next-action.ts';
import { describeUnwatchedTraffic, WORKFLOW_LOST } from './unwatched.ts';

const TOPICS: Record<string, string> = {
  cost: 'cost',
  errors: 'errors',
  split: 'the split of traffic',
  gap: 'a long stretch of its time',
  length: 'the length of conversations',
  writes: 'unasked writes',
  recent: 'recent traffic',
  abandoned: 'abandoned calls',
  late: 'late answers',
  latency: 'latency',
  'first token': 'time to first token',
  turns: 'failures per turn',
  overall: 'all categories together',
  'too long': 'conversations too long for the judge',
  'lost text': 'conversations whose text was lost',
  'unseen paths': 'paths that the recordings do not cover',
  'recent cost': 'recent cost',
  'recently unseen': 'recent traffic',
  missing: 'conversations that never arrived',
  shrinking: 'a category that has shrunk',
  media: 'images and other media',
};
const REACH = 'reach of ';

/** One sentence: what the evidence says, and what approving will do. */
export function headlineOf(view: RolloutFacts): string {
  const { baseline, candidate, step, state, percent, gates, ended, unwatched } = view;
  const gate = gates[step];
  if (state === 'switched') return switched(view);
  if (ended) {
    const what =
      gate?.verdict === 'fail'
        ? against(candidate, gate)
        : `The rollout ${state === 'expired' ? 'expired' : `was ${state.replace('_', ' ')}`} at the ${step} step`;
    return `${what}, so all traffic was left on ${baseline}.`;
  }
  if (unwatched?.workflowLost)
    return `${WORKFLOW_LOST}, so it stands still; ${describeUnwatchedTraffic(unwatched, view)}.`;
  if (unwatched && state === 'running')
    return `The canary has lapsed, since nothing has looked at it; ${describeUnwatchedTraffic(unwatched, view)}.`;
  if (state === 'running' || !gate) {
    const doing: Record<Step, string> = {
      suite: `${candidate} and ${baseline} are answering the golden set`,
      shadow: `${candidate} is answering real conversations that users do not see`,
      canary: `${candidate} has ${percent}% of conversations, and a regression rolls it back by itself`,
      switch: 'The last checks are running before all traffic moves',
    };
    return `${doing[step]}; there is nothing to approve yet.`;
  }
  if (state === 'awaiting_approval')
    return `${passed(view, gate)}${view.retestOf ? ', though it has failed on real traffic before' : ''}; approving ${approvalEffect(view)}.`;
  const { first, needsOverride } = unblockOptions(view, gate.findings);
  const ways = {
    override: `an override ${approvalEffect(view)}`,
    extend: needsOverride
      ? 'extend first, and then override what is left'
      : 'nobody can override that, so extend or abort',
    restart: 'nothing can lift that, so abort, mend the cause and start again',
  };
  return `${against(candidate, gate)}; ${ways[first]}.`;
}

function switched({ baseline, candidate, gates, serving, wayBack, emergency }: RolloutFacts): string {
  if (!serving) return `${candidate} took over from ${baseline}, and has been replaced since.`;
  const overridden = Object.values(gates).flatMap(({ step, verdict }) => (verdict === 'pass' ? [] : step));
  const how = emergency
    ? 'skipped the shadow and the canary in an emergency,'
    : overridden.length > 0
      ? `got past the ${formatList(overridden)} by an override,`
      : 'passed its gates';
  const back =
    wayBack && !wayBack.doubt ? `with ${baseline} as the way back` : `and ${baseline} is no longer there to go back to`;
  return `${candidate} ${how} and serves all traffic, ${back}.`;
}

function passed({ baseline, candidate }: RolloutFacts, gate: GateView): string {
  const categories = Object.values(gate.categories);
  switch (gate.step) {
    case 'suite':
      return `${candidate} meets the rules in ${categories.length === 1 ? 'the one category' : `all ${categories.length} categories`} of the golden set`;
    case 'shadow': {
      const shadow = gate as GateView & ShadowGate & ShadowFigures;
      const sum = (of: 'wins' | 'losses'): number =>
        Object.values<Record<typeof of, number>>(shadow.categories).reduce((all, one) => all + one[of], 0);
      const writes = shadow.divergences + shadow.omittedWrites;
      return `In ${shadow.conversations} real conversations ${candidate} was better in ${sum('wins')} and worse in ${sum('losses')}${writes > 0 ? `, and differed on ${pluralize(writes, 'write')}` : ''}`;
    }
    case 'canary': {
      const canary = gate as unknown as CanaryGate;
      const drop = Math.max(0, ...Object.values(canary.categories).map(({ largestDrop }) => largestDrop ?? 0));
      return `In ${canary.answered.candidate.runs} live conversations, no category of ${candidate} can be more than ${Math.ceil(drop)} points below ${baseline}`;
    }
    case 'switch':
      return `${candidate} has passed the last checks`;
  }
}

function nameOf({ category, topic = '' }: Finding): string | string[] {
  return category ?? TOPICS[topic] ?? (topic.startsWith(REACH) ? `its ${topic.slice(REACH.length)}` : []);
}

function against(candidate: string, { step, verdict, findings }: GateView): string {
  const on = (some: Finding[], word = 'on'): string => {
    const names = [...new Set(some.flatMap(nameOf))];
    return names.length > 0 ? ` ${word} ${formatList(names)}` : '';
  };
  if (verdict === 'fail')
    return `${candidate} failed the ${step}${on(findings.filter((one) => one.verdict === 'fail'))}`;
  // A judge that has gone is the cause of whatever else could not be measured.
  if (findings.some(({ topic }) => topic === 'judge'))
    return `The ${step} could not be measured, since its judge is no longer served`;
  const clauses: Record<FindingCause, (some: Finding[]) => string> = {
    worse: (some) => `${candidate} did worse than the rules allow${on(some)}`,
    broken: (some) => `the ${step} could not be measured${on(some)}`,
    unseen: (some) => `too much of the traffic went unjudged${on(some, 'in')}`,
    thin: (some) => `the ${step} has too little evidence${on(some)}`,
  };
  const text = Object.entries(clauses)
    .flatMap(([cause, clause]) => {
      const some = findings.filter((finding) => finding.cause === cause);
      return some.length > 0 ? clause(some) : [];
    })
    .join(', and ');
  // A model's name keeps its own case.
  return findings.some(({ cause }) => cause === 'worse') ? text : text.replace(/^t/, 'T');
}
