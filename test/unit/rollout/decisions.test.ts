import { describe, expect, test } from 'vitest';
import type { Step } from '../../../evals/gates/step.ts';
import { isRepeat, parseDecisionSignal } from '../../../rollout/decision-signal.ts';
import type { DecisionInput } from '../../../rollout/decisions.ts';
import {
  bindToVerdict,
  type Decision,
  DecisionKind,
  DecisionOutcome,
  decisionPermissionRefusal,
  noVerdictRefusal,
} from '../../../rollout/decisions.ts';
import { Role } from '../../../rollout/roles.ts';
import type { RolloutPlan, RolloutState, VerdictSummary } from '../../../rollout/state.ts';
import { applyDecision, awaitDecision, enterStep } from '../../../rollout/transitions.ts';
import { DAY_MS } from '../../../util/days.ts';

import { decisionBy, PLAN, planWith, waitingAt } from './fixtures.ts';

describe('the workflow', () => {
  const [two, emergency] = [planWith({ required: 2 }), planWith({}, true)];
  const blocked = (step: Step, summary: Partial<VerdictSummary> = {}, more: Partial<RolloutState> = {}) =>
    waitingAt(step, { verdict: 'inconclusive', ...summary }, more);
  const overridable = blocked('suite', { overridable: true });
  const thin = blocked('canary', { thin: true });

  type Input = Partial<DecisionInput> & { kind: DecisionKind; facing?: string };
  const decide = (state: RolloutState, input: Input, plan = PLAN) => {
    const decision = { ...decisionBy('ana', input.kind), step: state.step, hasReason: true, shareNeedsApproval: true };
    return applyDecision(plan, state, { ...decision, ...input }, input.facing ?? 'e', 1000);
  };

  // biome-ignore format: a table
  test.for<[string, RolloutState, Input, RegExp, RolloutPlan?]>([
    ['an approval that names no step', waitingAt('suite'), { kind: 'approve', step: undefined }, /must name its step/],
    ['an approval of another step', waitingAt('suite'), { kind: 'approve', step: 'shadow' }, /at the suite step, not shadow/],
    ['an approval while the step runs', enterStep(PLAN, 'suite', 0), { kind: 'approve' }, /came early/],
    ['an approval that arrived before this verdict', waitingAt('suite'), { kind: 'approve', facing: 'older' }, /came early/],
    ['an approval of older evidence', waitingAt('suite'), { kind: 'approve', evidence: 'older' }, /not the current evidence/],
    ['an approval that names no evidence after two verdicts', waitingAt('suite', {}, { verdicts: 2 }), { kind: 'approve' }, /Name the evidence/],
    ['an approval after the deadline', waitingAt('suite'), { kind: 'approve', at: 7 * DAY_MS + 1 }, /had expired/],
    ['an approval of a blocked gate', overridable, { kind: 'approve' }, /nothing to approve/],
    ['an approval by the starter, in any case', waitingAt('suite'), { kind: 'approve', by: 'LENA', role: 'admin' }, /started this rollout/],
    ['a second approval by one person', waitingAt('suite', {}, { approvedBy: ['Ana'] }), { kind: 'approve' }, /already approved/, two],
    ['an override of a gate that passed', waitingAt('suite'), { kind: 'override' }, /not blocked/],
    ['an override of a must-pass category', blocked('suite'), { kind: 'override' }, /Nobody overrides.*Extend or abort/],
    ['an override of a permanent block', blocked('suite', { permanent: true }), { kind: 'override' }, /Nobody overrides.*start again/],
    ['an override with no reason', overridable, { kind: 'override', hasReason: false }, /written reason/],
    ['an override by the starter', overridable, { kind: 'override', by: 'lena' }, /started this rollout/],
    ['an override in an emergency', overridable, { kind: 'override' }, /its gates must pass/, emergency],
    ['a share for a shadow', blocked('shadow', { thin: true }), { kind: 'extend', percent: 25 }, /Only a canary/],
    ['a share for a canary that passed', waitingAt('canary'), { kind: 'extend', percent: 25 }, /Only a canary that is blocked/],
    ['a smaller share', thin, { kind: 'extend', percent: 2 }, /can only grow/],
    ['a larger share where more traffic cannot help', blocked('canary'), { kind: 'extend', percent: 25 }, /the share stays/],
    ['a larger share that names no step', thin, { kind: 'extend', percent: 25, step: undefined }, /must name its step/],
    ['a larger share from the starter', thin, { kind: 'extend', percent: 25, by: 'lena' }, /started this rollout/],
    ['a larger share twice from one person', { ...thin, raises: [{ by: 'ANA', percent: 40 }] }, { kind: 'extend', percent: 25 }, /already agreed/, two],
  ])('refuses %s', ([, state, input, answer, plan]) => {
    expect(decide(state, input, plan)).toEqual({ answer: expect.stringMatching(answer) });
  });

  // biome-ignore format: a table
  test.for<[string, RolloutState, Input, Partial<RolloutState>, RolloutPlan?]>([
    ['an approval of the suite', waitingAt('suite'), { kind: 'approve' }, { step: 'shadow', state: 'running', until: 1000 + DAY_MS }],
    ['an approval of the shadow', waitingAt('shadow'), { kind: 'approve' }, { step: 'canary', state: 'running', percent: 5 }],
    ['an approval of the canary', waitingAt('canary'), { kind: 'approve' }, { step: 'switch', state: 'running', approved: true }],
    ['an approval of the switch', waitingAt('switch', {}, { approved: false }), { kind: 'approve' }, { step: 'switch', state: 'running', approved: true }],
    ['an approval in an emergency', waitingAt('suite'), { kind: 'approve' }, { step: 'switch' }, emergency],
    ['an approval at the deadline', waitingAt('suite'), { kind: 'approve', at: 7 * DAY_MS }, { step: 'shadow' }],
    ['an approval that names the second verdict', waitingAt('suite', {}, { verdicts: 2 }), { kind: 'approve', evidence: 'e' }, { step: 'shadow' }],
    ['the starter under allow_self', waitingAt('suite'), { kind: 'approve', by: 'lena' }, { step: 'shadow' }, planWith({ allowSelf: true })],
    ['the first of two approvals', waitingAt('suite'), { kind: 'approve' }, { step: 'suite', state: 'awaiting_approval', approvedBy: ['ana'] }, two],
    ['the second of two approvals', waitingAt('suite', {}, { approvedBy: ['ben'] }), { kind: 'approve' }, { step: 'shadow', approvedBy: [] }, two],
    ['an override', overridable, { kind: 'override' }, { step: 'shadow' }],
    ['the first of two overrides', overridable, { kind: 'override' }, { step: 'suite', state: 'blocked', approvedBy: ['ana'] }, two],
    ['more time to approve', waitingAt('suite'), { kind: 'extend', by: 'lena' }, { state: 'awaiting_approval', deadline: 1000 + 7 * DAY_MS }],
    ['another try at unscored work', blocked('canary'), { kind: 'extend' }, { state: 'running', extensions: 0, until: 7 * DAY_MS }],
    ['more traffic', thin, { kind: 'extend', step: undefined }, { state: 'running', extensions: 1, until: 1000 + 3 * DAY_MS, percent: 5 }],
    ['an extension of the switch, which approves nothing', blocked('switch', { thin: true }), { kind: 'extend' }, { state: 'running', approved: false, extensions: 0 }],
    ['a larger share', thin, { kind: 'extend', percent: 25 }, { state: 'running', percent: 25 }],
    ['the first of two larger shares', thin, { kind: 'extend', percent: 25 }, { state: 'blocked', percent: 5 }, two],
    ['the smaller of two larger shares', { ...thin, raises: [{ by: 'ben', percent: 10 }] }, { kind: 'extend', percent: 25 }, { percent: 10 }, two],
    ['a share that the starter raised under 0.1.0', blocked('canary'), { kind: 'extend', percent: 25, by: 'lena', role: 'lead', step: undefined, shareNeedsApproval: undefined }, { percent: 25 }],
  ])('accepts %s', ([, state, input, next, plan]) => {
    expect(decide(state, input, plan).place).toMatchObject({ ...next, version: state.version + 1 });
  });

  test('forgets who has agreed when there is a new verdict', () => {
    const agreed = { ...thin, approvedBy: ['ana'], raises: [{ by: 'ana', percent: 25 }] };
    const summary = {
      look: 9,
      evidence: 'f',
      verdict: 'pass',
      mustPassFailed: false,
      overridable: false,
      thin: false,
    } as const;
    expect(awaitDecision(PLAN, agreed, summary, 0)).toMatchObject({
      approvedBy: [],
      raises: undefined,
      verdicts: 2,
      seen: 9,
    });
  });
});

// biome-ignore format: a table
test.for<[Role, string]>([
  ['viewer', ''],
  ['app', ''],
  ['lead', 'abort extend rollback'],
  ['approver', 'approve abort override extend rollback raise'],
  ['admin', 'approve abort override extend rollback raise'],
])('the %s role may decide: %s', ([role, allowed]) => {
  const kinds = DecisionKind.options.filter((kind) => !decisionPermissionRefusal({ kind, role, percent: 5 }, 5));
  const raise = decisionPermissionRefusal({ kind: 'extend', role, percent: 6 }, 5) ? [] : ['raise'];
  expect([...kinds, ...raise].join(' ')).toBe(allowed);
});

describe('before the API signals a decision', () => {
  const second = waitingAt('canary', {}, { verdicts: 2 });

  // biome-ignore format: a table
  test.for<[string, RolloutState | null, Decision, evidence: string | undefined, refused: boolean]>([
    ['a first verdict', waitingAt('suite'), decisionBy('ana', 'approve', { step: 'suite' }), 'e', false],
    ['evidence that is named', waitingAt('suite'), decisionBy('ana', 'approve', { step: 'suite', evidence: 'older' }), 'older', false],
    ['a second verdict', second, decisionBy('ana', 'approve', { step: 'canary' }), undefined, false],
    ['more time on a second verdict', second, decisionBy('ana', 'extend'), 'e', false],
    ['a larger share on a second verdict', second, decisionBy('ana', 'extend', { percent: 25 }), undefined, false],
    ['a later step', waitingAt('suite'), decisionBy('ana', 'approve', { step: 'shadow' }), undefined, true],
    ['a step that is running', enterStep(PLAN, 'shadow', 0), decisionBy('ana', 'extend'), undefined, true],
    ['a rollout that no worker has started', null, decisionBy('ana', 'approve', { step: 'suite' }), undefined, true],
    ['an abort at any time', null, decisionBy('ana', 'abort'), undefined, false],
  ])('with %s', ([, place, decision, evidence, refused]) => {
    const bound = bindToVerdict({ place, percent: 5 }, decision);
    expect([bound.evidence, noVerdictRefusal({ place, ending: null }, bound) !== undefined]).toEqual([evidence, refused]);
  });
});

describe('a signal', () => {
  // biome-ignore format: a table
  test.for<[DecisionKind, unknown, Partial<Decision>, refused: boolean]>([
    ['approve', { by: 'ana', step: 'suite' }, { id: 'key', by: 'ana', role: 'admin' }, false],
    ['approve', { by: 'a\nna', id: 'T-1', role: 'lead' }, { id: 'T-1', by: 'a na', role: 'lead' }, false],
    ['approve', { step: 'suite' }, { by: 'unknown' }, true],
    ['extend', { by: 'ana', percent: 51 }, { by: 'unknown' }, true],
    ['abort', undefined, { by: 'unknown' }, false],
    ['rollback', 'now', { by: 'unknown' }, false],
  ])('to %s with %j', ([kind, payload, fields, refused]) => {
    const { decision, refusal } = parseDecisionSignal(kind, payload, 'key', 0);
    expect([decision, refusal !== undefined]).toMatchObject([{ kind, ...fields }, refused]);
  });

  // biome-ignore format: a table
  test.for<[string, boolean, DecisionKind, DecisionOutcome, Decision, fromApi?: boolean]>([
    ['an accepted approval', true, 'approve', 'accepted', decisionBy('ana', 'approve')],
    ['a pending extension', true, 'extend', 'pending', decisionBy('ana', 'extend')],
    ['an accepted extension', false, 'extend', 'accepted', decisionBy('ana', 'extend')],
    ['an accepted extension, from the API', true, 'extend', 'accepted', decisionBy('ana', 'extend'), true],
    ['a refused approval', false, 'approve', 'refused', decisionBy('ana', 'approve')],
    ["another person's approval", false, 'approve', 'accepted', decisionBy('ben', 'approve')],
    ['an approval of another step', false, 'approve', 'accepted', decisionBy('ana', 'approve', { step: 'shadow' })],
    ['another kind of decision', false, 'approve', 'accepted', decisionBy('ana', 'abort'), true],
  ])('with the id of %s is a repeat: %s', ([, repeat, kind, outcome, decision, fromApi]) => {
    expect(isRepeat({ kind, by: 'ana', step: null, evidence: null, outcome }, decision, fromApi)).toBe(repeat);
  });
});
