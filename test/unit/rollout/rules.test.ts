import { describe, expect, test } from 'vitest';
import { gateFromFindings } from '../../../evals/gates/gate.ts';
import { type Finding, type Gate } from '../../../evals/gates/result.ts';
import type { Step } from '../../../evals/gates/step.ts';
import { ModelsConfig } from '../../../project/schema/config.ts';
import { configuredKeys } from '../../../project/schema/suite.ts';
import type { DecisionInput } from '../../../rollout/decisions.ts';
import { buildPlan } from '../../../rollout/plan.ts';
import { remedyText } from '../../../rollout/remedies.ts';
import { preflight, type RolloutProposal } from '../../../rollout/start/preflight.ts';
import { checkRetestLimit, type PastRollout } from '../../../rollout/start/retests.ts';
import type { RolloutState } from '../../../rollout/state.ts';
import { headlineOf } from '../../../rollout/status/headline.ts';
import { nextActionFor, type RolloutFacts } from '../../../rollout/status/next-action.ts';
import { applyDecision, enterStep } from '../../../rollout/transitions.ts';
import type { Rollout } from '../../../store/rollouts/rollouts.ts';
import { DAY_MS } from '../../../util/days.ts';
import { smallSuite } from '../../support/suite.ts';

const URL = 'http://127.0.0.1:9/v1';
const USUAL = smallSuite(URL);
const PLAN = buildPlan(USUAL.config, { id: 'r', startedBy: 'lena', percent: 5, emergency: false, max: 7 * DAY_MS });

const finding = (cause: Finding['cause'], more: Partial<Finding> = {}): Finding => ({
  mustPass: false,
  verdict: 'inconclusive',
  cause,
  message: 'It is so.',
  ...more,
});
const THIN = finding('thin', { category: 'allergens', mustPass: true });
const THIN_TOLERANCE = finding('thin', { category: 'delivery' });
const UNSEEN = finding('unseen', { topic: 'unseen', mustPass: true });
const UNSCORED = finding('broken', { category: 'delivery' });
const BOTH_FAIL = finding('broken', { category: 'delivery', permanent: true });
const COSTLY = finding('worse', { topic: 'cost' });
const FAILED = finding('worse', { category: 'delivery', verdict: 'fail' });

describe('a blocked gate', () => {
  const blocked = (step: Step, findings: Finding[], emergency = false) => {
    const gates = { [step]: { ...gateFromFindings(findings), step } };
    const view = { id: 'r', baseline: 'old', candidate: 'new', step, state: 'blocked', percent: 5, emergency, gates };
    const place = { ...enterStep(PLAN, step, 0), state: 'blocked' };
    const next = nextActionFor(view as RolloutFacts, { plan: PLAN, place } as Rollout, { current: false, changes: [] });
    return {
      headline: headlineOf(view as RolloutFacts),
      what: next.what,
      commands: next.commands
        .map((command) => (command.includes('--percent') ? 'raise' : command.split(' ')[2]))
        .join(' '),
    };
  };

  // biome-ignore format: a table
  test.for<[string, Step, Finding[], string, RegExp]>([
    ['a thin must-pass category', 'canary', [THIN], 'extend raise abort', /more traffic.*cannot be overridden/],
    ['a thin tolerance', 'shadow', [THIN_TOLERANCE], 'override extend abort', /Or extend to gather more traffic, or/],
    ['unscored work', 'canary', [UNSCORED], 'extend abort', /try again/],
    ['unscored work and a thin category', 'shadow', [UNSCORED, THIN], 'extend abort', /try again.*more traffic/],
    ['unseen traffic', 'canary', [UNSEEN], 'override abort', /extension cannot lift/],
    ['a cost', 'canary', [COSTLY], 'override abort', /extension cannot lift/],
    ['a failed tolerance', 'suite', [FAILED], 'override abort', /extension cannot lift/],
    ['thin and unseen', 'canary', [THIN, UNSEEN], 'extend raise abort', /^Extend.*rest will take an override/],
    ['a thin tolerance and a cost', 'shadow', [THIN_TOLERANCE, COSTLY], 'override extend abort', /only part/],
    ['one that is permanent', 'canary', [THIN, UNSEEN, UNSCORED, BOTH_FAIL], 'abort', /^Abort, mend/],
    ['a thin category that traffic cannot fill', 'shadow', [{ ...THIN, permanent: true }], 'abort', /^Abort, mend/],
    ['too few cases', 'suite', [THIN_TOLERANCE], 'override abort', /extension cannot lift/],
    ['a doubt at the switch', 'switch', [THIN], 'extend abort', /once the canary, which stays live, has had more/],
  ])('with %s', ([, step, findings, commands, what]) => {
    expect(blocked(step, findings)).toMatchObject({ commands, what: expect.stringMatching(what) });
  });

  test('of an emergency is never lifted by an override', () => {
    expect(blocked('suite', [FAILED], true).commands).toBe('abort');
    expect(remedyText({ step: 'suite', emergency: true }, FAILED)).toMatch(/a new rollout/);
    expect(remedyText({ step: 'suite', emergency: false }, FAILED)).toMatch(/an approver overrides/);
  });

  // biome-ignore format: a table
  test.for<[Finding[], string]>([
    [[COSTLY], 'new did worse than the rules allow on cost; an override moves all traffic to new.'],
    [[UNSEEN], 'Too much of the traffic went unjudged; an override moves'],
    [[finding('unseen', { topic: 'media' })], 'Too much of the traffic went unjudged in images and other media;'],
    [[THIN, UNSEEN], 'unjudged, and the canary has too little evidence on allergens; extend first, and then override'],
    [[BOTH_FAIL], 'The canary could not be measured on delivery; nothing can lift that, so abort'],
  ])('has a headline that names the cause: %#', ([findings, text]) => {
    expect(blocked('canary', findings).headline).toContain(text);
  });

  // biome-ignore format: a list
  test.for(['length', 'writes', 'recent', 'abandoned', 'late', 'latency', 'first token', 'turns', 'overall', 'too long', 'lost text'])(
    'has a headline that names the topic %s',
    (topic) => expect(blocked('canary', [finding('worse', { topic })]).headline).toMatch(/rules allow on \w/),
  );
});

describe('a larger share', () => {
  const ruled = (thin: boolean, decision: Partial<DecisionInput>) => {
    const standing = {
      look: 1,
      evidence: 'e',
      verdict: 'inconclusive',
      mustPassFailed: false,
      overridable: true,
      thin,
    };
    const place = { ...enterStep(PLAN, 'canary', 0), state: 'blocked', verdicts: 1, standing } as RolloutState;
    const heard = { id: 'd', kind: 'extend', by: 'ana', role: 'approver', at: 0, step: 'canary', percent: 25 } as const;
    return applyDecision(PLAN, place, { ...heard, hasReason: true, ...decision }, 'e', 0).place?.percent;
  };

  test('is given only where more traffic can help', () => {
    expect([true, false].map((thin) => ruled(thin, { shareNeedsApproval: true }))).toEqual([25, undefined]);
  });

  test('that the starter gave under 0.1.0 is replayed as it was', () => {
    expect(ruled(false, { by: 'lena', role: 'lead', step: undefined })).toBe(25);
  });
});

describe('a retest', () => {
  const at = (step: Step, findings: Finding[], delivery?: object) => ({
    step,
    gate: { ...gateFromFindings(findings), ...(delivery && { categories: { delivery } }) } as Gate,
  });
  const pairs = (wins: number, losses: number, unscored = 0) => ({ wins, losses, unscored });
  const arms = (passed: number, unscored = 0) => ({
    baseline: { passed: 180, runs: 200, unscored: 0 },
    candidate: { passed, runs: 100, unscored },
  });

  // biome-ignore format: a table
  test.for<[string, boolean, PastRollout['verdicts'], PastRollout['lastLook']?]>([
    ['a failed shadow', true, [at('shadow', [FAILED])]],
    ['a guardrail after a healthy look', true, [at('canary', [FAILED])], at('canary', [], arms(90))],
    ['a failed shadow that was overridden', true, [at('shadow', [FAILED]), at('canary', [])]],
    ['a failure beside a broken measurement', true, [at('canary', [BOTH_FAIL, FAILED])]],
    ['a shadow that was aborted while it failed', true, [], at('shadow', [FAILED])],
    ['a shadow that was aborted while it was losing', true, [], at('shadow', [], pairs(0, 7))],
    ['a canary that was aborted while it was losing', true, [], at('canary', [THIN], arms(78))],
    ['a failed suite', false, [at('suite', [FAILED])], at('suite', [FAILED])],
    ['a shadow that was level', false, [], at('shadow', [], pairs(4, 7))],
    ['a canary that was level', false, [at('canary', [THIN])], at('canary', [THIN], arms(86))],
    ['a canary whose judge was down', false, [], at('canary', [UNSCORED], arms(45, 50))],
    ['a shadow that passed, and expired', false, [at('shadow', [])], at('shadow', [], pairs(0, 7))],
    ['a broken measurement', false, [at('canary', [BOTH_FAIL])], at('canary', [BOTH_FAIL], arms(2))],
    ['a broken measurement after an override', false, [at('shadow', [FAILED])], at('canary', [BOTH_FAIL], arms(2))],
  ])('after %s: spent is %s', ([, spent, verdicts, lastLook]) => {
    const attempt = (id: string): PastRollout => ({ id, candidateId: 'c', verdicts, lastLook });
    const after = (...ids: string[]) => checkRetestLimit(ids.map(attempt), { id: 'c', model: 'new' });
    expect([after('a').retestOf === 'a', after('a').refusal, 'refusal' in after('a', 'b')]).toEqual([spent, undefined, spent]);
  });
});

describe('a start', () => {
  const only = (category: string) => ({ cases: USUAL.cases.filter((golden) => golden.category === category) });
  const canary = (rules: object) => ({ rollout: { canary: rules } });
  const emergency = { baseline: { model: 'old', withdrawn: 'It has gone.' } };
  const calibrated = { judge: { model: 'judge-2026-06', calibration: { set: 'labels.jsonl' } } };
  const labelled = (label: string) => ({
    calibration: [{ id: 'a', category: 'delivery', input: 'Hi', answer: 'Hello', label, source: 'synthetic' }],
  });

  type Row = [
    string,
    'refused' | 'warned' | 'fine',
    string,
    config?: object,
    files?: object,
    more?: Partial<RolloutProposal>,
  ];
  // biome-ignore format: a table
  test.for<Row>([
    ['the usual suite', 'fine', ''],
    ['a must-pass category with no rubric', 'refused', 'evals/rubrics/allergens.md', {}, { rubrics: USUAL.rubrics.slice(1) }],
    ['the same in an emergency, which has no canary', 'fine', '', {}, { rubrics: USUAL.rubrics.slice(1) }, emergency],
    ['a tolerance with no rubric', 'warned', 'cannot pass delivery', {}, { rubrics: USUAL.rubrics.slice(0, 1) }],
    ['no judge', 'warned', 'an approver to accept', { judge: undefined }, { rubrics: [] }, { judge: undefined }],
    ['no cases', 'refused', 'golden set is empty', { gate: {} }, { cases: [] }],
    ['a must-pass category with no cases', 'refused', 'gate.must_pass.allergens', {}, only('delivery')],
    ['a tolerance with no cases', 'warned', 'delivery has no golden cases', {}, only('allergens')],
    ['the same in an emergency', 'refused', 'categories: delivery', {}, only('allergens'), emergency],
    ['a calibration set with no failure', 'refused', 'labels.jsonl', calibrated, labelled('pass')],
    ['a calibration set with one', 'fine', '', calibrated, labelled('fail')],
    ['traffic that is deleted before it settles', 'refused', 'traffic.retention', { traffic: { retention: '10m' } }],
    ['traffic that is stale once it settles', 'refused', 'traffic.settle', { traffic: { settle: '3d' } }],
    ['a cap too small for the must-pass category', 'refused', 'at least 25', canary({ cap: 24 })],
    ['a cap too small for all categories', 'warned', 'Raise it to 50', canary({ cap: 25 })],
    ['a cap that could just do', 'fine', '', canary({ cap: 50 })],
    ['no drop allowed', 'refused', 'rule_out.final', canary({ rule_out: { final: 0 } })],
    ['a sample under its minimum', 'warned', 'extended', { rollout: { shadow: { sample: 50 } } }],
    ['a judge that has gone', 'refused', 'judge.model: Gone.', {}, {}, { judge: { model: 'j', withdrawn: 'Gone.' } }],
    ['a candidate that has gone', 'refused', 'another model', {}, {}, { candidate: { model: 'n', withdrawn: 'Gone.' } }],
    ['a judge that retires soon', 'warned', 'The judge j retires', {}, {}, { judge: { model: 'j', retiresOn: '2030-01-10' } }],
    ['a judge that retires later', 'fine', '', {}, {}, { judge: { model: 'j', retiresOn: '2030-01-12' } }],
    ['one approver in an emergency', 'warned', 'takes 2 approvers', {}, {}, { ...emergency, approvers: 1 }],
  ])('with %s is %s', ([, outcome, text, config, files, more]) => {
    const outlook = preflight({
      suite: smallSuite(URL, config, files),
      baseline: { model: 'old' },
      candidate: { model: 'new' },
      judge: { model: 'judge' },
      maxMs: 7 * DAY_MS,
      approvers: 2,
      now: Date.parse('2030-01-01'),
      ...more,
    });
    const one = [expect.stringContaining(text)];
    const said = (when: string) => (outcome === when ? one : []);
    expect(outlook).toEqual({ obstacles: said('refused'), warnings: said('warned') });
  });
});

const provider = (api_key_env?: string, base_url = URL) => ({ base_url, api_key_env });

// biome-ignore format: a table
test.for<[string, object, string | undefined, (string | null)[]]>([
  ['the only provider', { a: provider('A_API_KEY', `${URL}/`) }, undefined, ['A_API_KEY']],
  ['a provider that no longer takes one', { a: provider() }, undefined, [null]],
  ['its own of two at one URL', { a: provider('A_API_KEY'), b: provider('B_API_KEY') }, 'b', ['B_API_KEY']],
  ['neither of two, if it is not listed', { a: provider('A_API_KEY'), b: provider('B_API_KEY') }, undefined, []],
  ['its old provider, once it has moved', { a: provider('A_API_KEY'), b: provider('B_API_KEY', `${URL}2`) }, 'b', ['A_API_KEY']],
  ['no provider at another URL', { b: provider('B_API_KEY', `${URL}2`) }, 'b', []],
])('a stored release takes the key of %s', ([, providers, listedAt, keys]) => {
  const config = ModelsConfig.parse({ providers, models: { old: { provider: listedAt } } });
  expect(configuredKeys(config, [{ baseUrl: URL, model: 'old' }]).map(({ apiKeyEnv }) => apiKeyEnv)).toEqual(keys);
});
