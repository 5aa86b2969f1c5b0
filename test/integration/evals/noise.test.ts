import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { fileLedger } from '../../../evals/ci/file-ledger.ts';
import { remediesOf } from '../../../evals/gates/gate.ts';
import { modelAssistant, storedOnlyAssistant } from '../../../evals/suite/assistant.ts';
import { SuiteComparison } from '../../../evals/suite/comparison.ts';
import { seeded } from '../../../examples/simulator/random.ts';
import { heldOutHandle, isHeldOut } from '../../../project/golden-set/held-out.ts';
import { assistantRelease } from '../../../project/schema/suite.ts';
import { questionOf } from '../../support/checked-project.ts';
import { folderWith, jsonLines } from '../../support/cli.ts';
import { casesIn, commitAll, NEW, OLD, project } from '../../support/project.ts';
import { type Script, scriptedProvider } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';
import { startStory, startWorld, type World } from '../../support/world.ts';

const checks = [{ type: 'not_contains', value: 'WRONG' }];
const CASES = [...casesIn('allergens', 20), ...casesIn('delivery', 2)].map((one) => ({ ...one, checks }));
const GATE = `gate --candidate ${NEW} --json`;

function shopWith(config: object = {}, listed: object = {}) {
  const files = { 'evals/cases/all.jsonl': jsonLines(CASES) };
  return project({ runs_per_case: 3, judge: undefined, rubrics: 'evals/none', ...config }, files, listed);
}

/** Gets two cases of twenty wrong one time in seven, after so many unlucky tries at the first of them. */
function flaky(seed: string, unlucky = 0): Script {
  const randoms = [seeded(`${seed} 0`), seeded(`${seed} 1`)];
  let tries = 0;
  return (call) => {
    const at = Number(/question ([01]) about allergens/.exec(questionOf(call))?.[1] ?? -1);
    if (at < 0) return 'Right.';
    return (at === 0 && tries++ < unlucky) || randoms[at]() < 1 / 7 ? 'WRONG.' : 'Right.';
  };
}

const brokenOn =
  (pattern: RegExp): Script =>
  (call) =>
    pattern.test(questionOf(call)) ? 'WRONG.' : 'Right.';

describe('gate', () => {
  test('passes an equal model with flaky cases within its budget, says why, and says it again for nothing', async () => {
    const price = { input: 100, output: 0 };
    const shop = await shopWith({}, { [OLD]: { price }, [NEW]: { price } });
    Object.assign(shop.models, { [OLD]: flaky('old'), [NEW]: flaky('new', 3) });

    // Each call costs a cent, and the first runs take 132.
    const short = await shop.run(`${GATE} --budget 1.5 --concurrency 4`);
    expect([short.code, short.json.unscoredBecause]).toEqual([3, [expect.stringContaining('budget')]]);
    expect(short.calls.old + short.calls.new).toBeLessThan(155);

    const { code, json } = await shop.run(GATE);
    const { baseline, candidate, confirmation, flips, flaky: named } = json.categories.allergens;
    expect([code, baseline.runs, candidate.runs, candidate.passed < baseline.passed]).toEqual([0, 60, 60, true]);
    expect([confirmation.outcome, flips.broken, json.categories.delivery.confirmation]).toEqual([
      'noise',
      [],
      undefined,
    ]);
    expect(named.map(({ id }) => id).sort()).toEqual(['allergens-0', 'allergens-1']);

    const again = await shop.run(`gate --candidate ${NEW} --markdown gate.md --junit gate.xml`);
    expect(again).toMatchObject({ code: 0, calls: { old: 0, new: 0 } });
    for (const text of [again.stdout, shop.read('gate.md'), shop.read('gate.xml')])
      expect(text).toMatch(/That was noise, and did not come back[^]*Flaky[^]*allergens-1 \(failed/);
  });

  test('says in words what each of three candidates did to the same 60 of 60', async () => {
    const share = 0.3;
    const hidden = CASES.find(({ id }) => isHeldOut(id, { share, revealed: [] }));
    const shop = await shopWith({ held_out_share: share });
    let slips = 1;
    Object.assign(shop.models, {
      'slips-2026-10': (call) => (questionOf(call).includes('5 about') && slips-- > 0 ? 'WRONG.' : 'Right.'),
      'one-2026-10': brokenOn(new RegExp(hidden?.input ?? '')),
      'most-2026-10': (call) => (/1\d about|[0-2] about all/.test(questionOf(call)) ? 'WRONG.' : 'Right.'),
    } satisfies Record<string, Script>);
    const [slip, one, most] = [
      await shop.run('gate --candidate slips-2026-10'),
      await shop.run('gate --candidate one-2026-10'),
      await shop.run('gate --candidate most-2026-10'),
    ];
    expect([slip.code, one.code, most.code]).toEqual([0, 1, 1]);
    expect(slip.stdout).toMatch(/60 of 60 to 59 of 60.*That was noise/);
    expect(one.stdout).toContain(`That is a break, beyond chance, in ${heldOutHandle(hidden?.id ?? '')}.`);
    expect(one.stdout).not.toMatch(new RegExp(`${hidden?.id}\\b`));
    expect(most.stdout).toMatch(/21 of 60.*That is a break/);
    expect(one.stdout + most.stdout).not.toMatch(/interval +noise|was noise/);
    // A break this plain needs no fresh runs.
    expect(shop.provider.calls).toHaveLength(66);
  });

  test('keeps to the first runs with confirm: false, and says when the baseline got an edited prompt too', async () => {
    const shop = await shopWith({ runs_per_case: 1, gate: { must_pass: { allergens: 90 }, confirm: false } });
    commitAll(shop.root);
    shop.models[NEW] = flaky('new', 1);
    const { code, calls, json } = await shop.run(GATE);
    expect([code, calls.new, json.notes]).toEqual([1, 22, []]);

    shop.write({ 'prompts/system.md': 'Be brief.' });
    expect((await shop.run(GATE)).json.notes).toEqual([
      expect.stringMatching(/baseline was given the edited prompts\/system.md too.*--base HEAD/),
    ]);
  });
});

function checkedSuite(url: string, suite = 'shop', cases = CASES) {
  return smallSuite(url, { suite, runs_per_case: 3, judge: undefined, held_out_share: 0 }, { cases, rubrics: [] });
}

describe('a baseline that cannot be asked', () => {
  /** Runs contests that share a ledger. Each names its candidate, and whether the baseline is gone by then. */
  async function contests(models: Record<string, Script>) {
    const provider = await scriptedProvider((call, response) =>
      (models[call.body.model] ?? (() => 'Right.'))(call, response),
    );
    onTestFinished(provider.close);
    const ledger = fileLedger(folderWith());
    return async (model: string, { gone = false, cases = CASES } = {}) => {
      const suite = checkedSuite(provider.url, 'shop', cases);
      const [old, candidate] = [OLD, model].map((name) => modelAssistant(assistantRelease(suite, name), suite.config));
      const baseline = gone ? storedOnlyAssistant(old.id, old.release, 'It is gone.') : old;
      const contest = await SuiteComparison.load({ suite, ledger, judge: undefined, baseline, candidate, now: 0 });
      await contest.run({});
      return contest.report;
    };
  }

  test('leaves it to the rule alone and says so, unless stored fresh runs settle it', async () => {
    const run = await contests({ [OLD]: flaky('old'), [NEW]: flaky('new', 3), 'other-2026-10': flaky('other', 3) });
    expect((await run(NEW)).verdict).toBe('pass');
    expect((await run(NEW, { gone: true })).verdict).toBe('pass');
    expect(await run('other-2026-10', { gone: true })).toMatchObject({
      verdict: 'fail',
      findings: [{ message: expect.stringContaining('the rule alone decides') }],
      spend: { calls: 66 },
    });
  });

  test('is not worth a retry for answers that it never gave', async () => {
    const run = await contests({});
    await run(NEW);
    const added = { ...CASES[0], id: 'added', checks: [{ type: 'contains', value: 'never' }] };
    const { findings } = await run(NEW, { gone: true, cases: [...CASES, added] });
    expect(findings.map(remediesOf)).toEqual([['restart']]);
    expect(findings[0].message).toContain('lacks answers to 1 case');
  });
});

describe('a server', () => {
  let world: World;
  beforeAll(async () => {
    world = await startWorld();
  });
  afterAll(() => world.stop());

  test('passes an equal model with flaky cases at the suite step, and again for nothing', async () => {
    const story = await startStory(world);
    const again = async (last: Pick<typeof story, 'pass' | 'decide' | 'reaches'>, before = async () => {}) => {
      await last.pass.suite();
      await last.decide('lena', 'abort');
      await last.reaches('suite', 'aborted');
      await before();
      story.provider.calls.length = 0;
      return story.start(NEW);
    };
    const flakyRollout = await again(story, async () => {
      Object.assign(story.models, { [OLD]: flaky('old'), [NEW]: flaky('new', 3) });
      await world.as('root').apply(checkedSuite(story.provider.url, story.suite), 'For the test');
    });
    const { gates } = await flakyRollout.pass.suite();
    expect(gates.suite).toMatchObject({ categories: { allergens: { confirmation: { outcome: 'noise' } } } });

    const repeated = await (await again(flakyRollout)).pass.suite();
    expect(repeated.gates.suite?.categories).toEqual(gates.suite?.categories);
    expect(story.provider.calls.filter((call) => questionOf(call).includes('Secret'))).toEqual([]);
  });

  test('takes the removal of a redaction rule only with a reason', async () => {
    const suite = (redact: object) => smallSuite('http://127.0.0.1:1', { suite: 'cards', traffic: { redact } });
    await world.as('root').apply(suite({ patterns: { card: 'LC\\d{6}' } }));
    await expect(world.as('root').apply(suite({}))).rejects.toThrow('traffic.redact.patterns.card was removed');
    expect(await world.as('root').apply(suite({}), 'The cards are gone')).toMatchObject({ changed: true });
  });
});
