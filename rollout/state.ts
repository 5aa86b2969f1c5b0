import { z } from 'zod';
import type { Verdict } from '../evals/gates/gate.ts';
import { CanaryPercent } from '../project/schema/config.ts';

export const Step = z.enum(['suite', 'shadow', 'canary', 'switch']);
export type Step = z.infer<typeof Step>;

/** `awaiting_approval`: the step's gate passed. `blocked`: a tolerance failed, or the gate is inconclusive. */
export const OpenState = z.enum(['running', 'awaiting_approval', 'blocked']);
export type OpenState = z.infer<typeof OpenState>;

/** Traffic has settled: on the candidate when `switched`, and otherwise on the baseline. */
export const Ending = z.enum(['switched', 'rejected', 'aborted', 'expired', 'rolled_back']);
export type Ending = z.infer<typeof Ending>;

export type StateName = OpenState | Ending;

export const DecisionKind = z.enum(['approve', 'abort', 'override', 'extend', 'rollback']);
export type DecisionKind = z.infer<typeof DecisionKind>;

export const Role = z.enum(['admin', 'lead', 'approver', 'viewer', 'app']);
export type Role = z.infer<typeof Role>;

const ALLOWED = {
  read: ['viewer', 'lead', 'approver'],
  start: ['lead'],
  check: ['lead'],
  approve: ['approver'],
  override: ['approver'],
  extend: ['lead', 'approver'],
  abort: ['lead', 'approver'],
  rollback: ['lead', 'approver'],
  review: ['lead', 'approver'],
  label: ['lead', 'approver'],
  send: ['app'],
  administer: [],
} satisfies Record<string, Role[]>;
export type Permission = keyof typeof ALLOWED;
export const PERMISSIONS = Object.keys(ALLOWED) as Permission[];

export function allowedRoles(action: Permission): Role[] {
  return [...ALLOWED[action], 'admin'];
}

/** Why a role may not do something, or undefined if it may. */
export function permissionRefusal(role: Role, action: Permission): string | undefined {
  const roles = allowedRoles(action);
  return roles.includes(role) ? undefined : `The ${role} role may not ${action}. That takes ${roles.join(' or ')}.`;
}

/** The same for a decision. A larger share than the canary's `current` one is a step toward risk, like an approval. */
export function decisionPermissionRefusal(
  { kind, role, percent = 0 }: Pick<Decision, 'kind' | 'role' | 'percent'>,
  current: number,
): string | undefined {
  const refusal = permissionRefusal(role, kind);
  if (refusal || kind !== 'extend' || percent <= current || !permissionRefusal(role, 'approve')) return refusal;
  return `The ${role} role may not give the canary a larger share than ${current}%. That takes ${allowedRoles('approve').join(' or ')}.`;
}

/** A person's words, on one line: control characters could rewrite a terminal or a log. */
export const singleLineText = (limit: number): z.ZodType<string, string> =>
  z
    .string()
    .overwrite((text) => text.replace(/\p{Cc}+/gu, ' ').trim())
    .min(1, 'is empty')
    .max(limit);

export const DecisionFields = z.object({
  step: Step.optional(),
  evidence: singleLineText(100).optional(),
  reason: singleLineText(2000).optional(),
  /** With `extend`: a larger share for the canary. */
  percent: CanaryPercent.optional(),
});

export interface Decision extends z.infer<typeof DecisionFields> {
  id: string;
  kind: DecisionKind;
  by: string;
  role: Role;
  at: number;
}

/** What the workflow knows of a decision. The reason may quote a customer, so it stays in Postgres. */
export interface DecisionInput extends Omit<Decision, 'reason'> {
  hasReason: boolean;
  /** Absent in the histories of 0.1.0, where anyone who could extend could also raise the share. */
  shareNeedsApproval?: boolean;
}

// Whoever can reach Temporal is an admin, so that is the role of a signal that names none.
const Signal = DecisionFields.extend({
  id: singleLineText(100).optional(),
  by: singleLineText(100),
  role: Role.default('admin'),
  /** Set by the API, which stores a decision before it sends it. */
  stored: z.boolean().optional(),
});

/** Reads a signal, which anyone may have written by hand with Temporal's CLI. */
export function parseDecisionSignal(
  kind: DecisionKind,
  payload: unknown,
  key: string,
  at: number,
): { decision: Decision; stored?: boolean; refusal?: string } {
  const { data, error } = Signal.safeParse(payload);
  if (data) {
    const { stored, id = key, ...said } = data;
    return { decision: { ...said, id, kind, at }, stored };
  }
  const decision: Decision = { id: key, kind, by: 'unknown', role: 'admin', at };
  // Toward safety needs no name.
  if (kind === 'abort' || kind === 'rollback') return { decision };
  const fields = error.issues.map(({ path }) => path.join('.') || 'the input').join(', ');
  return { decision, refusal: `The signal has no valid ${fields}. Send {"by": NAME, "step": STEP, "evidence": ID}.` };
}

/** What the workflow knows of a verdict. The evidence behind it stays in Postgres. */
export interface VerdictSummary {
  look: number;
  evidence: string;
  verdict: Verdict;
  mustPassFailed: boolean;
  overridable: boolean;
  /** Whether more traffic can help to settle it. */
  thin: boolean;
  /** Whether it is a block that no extension can lift. */
  permanent?: boolean;
}

/** Where an open rollout is. The workflow owns it, and Postgres holds a copy to show. */
export interface RolloutState {
  /** Rises with each change, so that a late write cannot replace a newer one. */
  version: number;
  step: Step;
  state: OpenState;
  /** The period in which the step gathers traffic, and how often it has been made longer. */
  since: number;
  until: number;
  extensions: number;
  extendedAt?: number;
  /** The canary's share. */
  percent: number;
  /** How many verdicts the step has had. */
  verdicts: number;
  /** The look that gave the rollout's latest verdict. */
  seen: number;
  standing?: VerdictSummary;
  /** Whether people approved the work that is running. Only then may the switch go ahead unasked. */
  approved: boolean;
  approvedBy: string[];
  /** Who has agreed to a larger share on this verdict, while it takes more people. */
  raises?: { by: string; percent: number }[];
  /** When the wait for a person expires. */
  deadline?: number;
}

/** The workflow's answer to a decision. */
export interface DecisionResult {
  answer: string;
  /** Absent when the decision is refused. */
  place?: RolloutState;
}

/** In milliseconds. */
export interface StepTiming {
  lasts: number;
  extendsBy: number;
  looksEvery: number;
}

export interface RolloutPlan {
  id: string;
  startedBy: string;
  percent: number;
  /** The baseline is no longer served, so there is nothing to shadow or to run a canary beside. */
  emergency: boolean;
  approvals: { required: number; allowSelf: boolean; expire: number };
  timing: Record<Step, StepTiming>;
  /** The length of history at which the workflow starts a new run. It is frozen here, since replay depends on it. */
  maxEvents: number;
}
