import type { Gate } from '../../evals/gates/result.ts';
import type { Step } from '../../evals/gates/step.ts';
import type { WriteDifference } from '../../evals/shadow/recording.ts';
import type { SuiteConfig } from '../../project/schema/config.ts';
import type { Release } from '../../providers/release.ts';
import type { DecisionKind } from '../../rollout/decisions.ts';
import type { StateName } from '../../rollout/state.ts';
import type { Unwatched } from '../../rollout/status/unwatched.ts';
import type { StoredDecision } from '../../store/rollouts/decision-outcomes.ts';
import type { StepSpend } from '../../store/spend.ts';
import type { RollbackTarget } from './rollback-target.ts';

// What the API says about a rollout.

/** Who must do what next. `who` is null when nobody has to do anything. */
export interface Next {
  who: string | null;
  what: string;
  commands: string[];
  /** When a wait for people expires. */
  by?: string;
}

/** What a decision would do to traffic, or why it cannot be made. */
export type Choice = { effect: string } | { refusal: string };
export type Choices = Record<DecisionKind, Choice>;

export type GateView = Gate & { step: Step; evidence: string; at: string };

export type WriteView = WriteDifference & {
  conversation: string;
  category: string | null;
  turn: number;
  summary: string;
};

export type DecisionView = Omit<StoredDecision, 'rolloutId' | 'at'> & { at: string };

export interface RolloutView {
  id: string;
  suite: string;
  baseline: string;
  candidate: string;
  step: Step;
  state: StateName;
  percent: number;
  startedBy: string;
  startedAt: string;
  /** An earlier rollout in which this release failed on real traffic. */
  retestOf: string | null;
  /** The baseline was no longer served when it began, so it has no shadow and no canary. */
  emergency: boolean;
  /** What its starter was warned of. */
  warnings: string[];
  ended: { at: string; because: string } | null;
  /** Set while it is open and its workflow is not looking after it. */
  unwatched: Unwatched | null;
  /** While a step runs or a canary is live: the current batch of work, when its time is up, and the gate as it stands now. */
  progress: { done: number; total: number; at: string | null; since: string; until: string; sofar: Gate | null } | null;
  /** Each step's latest verdict. */
  gates: Partial<Record<Step, GateView>>;
  /** The shadow's differing writes: those of a few conversations in a status, and of all in a report. Absent in a list. */
  writes?: WriteView[];
  decisions: DecisionView[];
  notices: { text: string; at: string }[];
  /** It has switched, and its candidate still serves. */
  serving: boolean;
  wayBack: RollbackTarget | null;
  /** What the evidence says, and what approving will do. */
  headline: string;
  next: Next;
  /** For the caller. */
  choices: Choices;
  /** For the caller: an extension with a larger share for the canary. */
  largerShare: Choice;
}

export interface RolloutReport extends RolloutView {
  releases: { baseline: Release; candidate: Release; judge: Release | null };
  rules: Pick<SuiteConfig, 'gate' | 'rollout' | 'runs_per_case'>;
  /** Of the calls that each step made, apart from the app's own. */
  spend: StepSpend[];
  /** Every verdict, oldest first. */
  evidence: GateView[];
}
