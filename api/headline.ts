import type { CanaryGate } from '../evals/gates/canary.ts';
import { type Finding, isOverridable } from '../evals/gates/gate.ts';
import type { ShadowGate } from '../evals/gates/shadow.ts';
import type { Step } from '../evals/rollout.ts';
import type { ShadowFigures } from '../evals/shadow/figures.ts';
import { counted, listed } from '../evals/words.ts';
import { approvalEffect, type Subject } from './next.ts';
import type { GateView } from './shapes.ts';

const TOPICS: Record<string, string> = { cost: 'its cost', errors: 'its errors', split: 'the split of traffic' };
const REACH = 'reach of ';

/** One sentence: what the evidence says, and what approving will do. */
export function headlineOf(view: Subject): string {
  const { baseline, candidate, step, state, percent, gates, ended, emergency } = view;
  const gate = gates[step];
  if (state === 'switched') return switched(view);
  if (ended) {
    const what =
      gate?.verdict === 'fail'
        ? against(candidate, gate)
        : `The rollout ${state === 'expired' ? 'expired' : `was ${state.replace('_', ' ')}`} at the ${step} step`;
    return `${what}, so all traffic was left on ${baseline}.`;
  }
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
  const overridable = !emergency && gate.findings.every(isOverridable);
  return `${against(candidate, gate)}; ${overridable ? `an override ${approvalEffect(view)}` : 'nobody can override that, so extend or abort'}.`;
}

function switched({ baseline, candidate, gates, serving, wayBack, emergency }: Subject): string {
  if (!serving) return `${candidate} took over from ${baseline}, and has been replaced since.`;
  const overridden = Object.values(gates).flatMap(({ step, verdict }) => (verdict === 'pass' ? [] : step));
  const how = emergency
    ? 'skipped the shadow and the canary in an emergency,'
    : overridden.length > 0
      ? `got past the ${listed(overridden)} by an override,`
      : 'passed its gates';
  const back =
    wayBack && !wayBack.doubt ? `with ${baseline} as the way back` : `and ${baseline} is no longer there to go back to`;
  return `${candidate} ${how} and serves all traffic, ${back}.`;
}

function passed({ baseline, candidate }: Subject, gate: GateView): string {
  const categories = Object.values(gate.categories);
  switch (gate.step) {
    case 'suite':
      return `${candidate} meets the rules in ${categories.length === 1 ? 'the one category' : `all ${categories.length} categories`} of the golden set`;
    case 'shadow': {
      const shadow = gate as GateView & ShadowGate & ShadowFigures;
      const sum = (of: 'wins' | 'losses'): number =>
        Object.values<Record<typeof of, number>>(shadow.categories).reduce((all, one) => all + one[of], 0);
      const writes = shadow.divergences + shadow.omittedWrites;
      return `In ${shadow.conversations} real conversations ${candidate} was better in ${sum('wins')} and worse in ${sum('losses')}${writes > 0 ? `, and differed on ${counted(writes, 'write')}` : ''}`;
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

function against(candidate: string, { step, verdict, findings }: GateView): string {
  const nameOf = ({ category, topic = '' }: Finding): string | string[] =>
    category ?? TOPICS[topic] ?? (topic.startsWith(REACH) ? `its ${topic.slice(REACH.length)}` : []);
  const names = [...new Set(findings.filter((finding) => finding.verdict === verdict).flatMap(nameOf))];
  const where = names.length > 0 ? ` on ${listed(names)}` : '';
  if (verdict === 'fail') return `${candidate} failed the ${step}${where}`;
  return findings.some(({ cause }) => cause === 'broken')
    ? `The ${step} could not be measured${where}`
    : `The ${step} has too little evidence${where}`;
}
