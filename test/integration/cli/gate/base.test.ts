import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findSuite } from '../../../../project/load/find.ts';
import { loadSuite } from '../../../../project/load/load.ts';
import { assistantRelease } from '../../../../project/schema/suite.ts';
import { contentHash } from '../../../../util/hash.ts';
import { folderWith, jsonLines, writeFiles } from '../../../support/cli.ts';
import { changeoverInProcess, projectInProcess } from '../../../support/in-process-cli.ts';
import { CASES, casesIn, commitAll, git, NEW, OLD, suiteFile, wrongOn } from '../../../support/project.ts';
import { fail } from '../../../support/provider.ts';

// These stories need git, the files and a provider. The rules are in test/unit/evals/ci/base-policy.test.ts.

const GATE = 'gate --base HEAD --json';
const HASTY = { 'prompts/system.md': 'Be hasty.' };
const NO_CALLS = { old: 0, new: 0, judge: 0 };

/** A committed project whose model answers wrongly where `wrong` matches its prompt and question. */
async function repository(
  wrong = /hasty.* 0 about delivery/,
  config: object = {},
  files: Record<string, string> = {},
  prepare = (_root: string) => {},
) {
  const shop = await projectInProcess(config, files);
  shop.models[OLD] = wrongOn(wrong);
  prepare(shop.root);
  commitAll(shop.root);
  const change = (changed: Record<string, string>, flags = '') => {
    shop.write(changed);
    return shop.run(`${GATE} ${flags}`);
  };
  return { ...shop, change };
}

const noting = (pattern: RegExp) => expect.arrayContaining([expect.stringMatching(pattern)]);

describe('a change to the release', () => {
  test('runs nothing when no trigger file changed', async () => {
    const shop = await repository();
    expect(await shop.change({ 'README.md': 'Hello' })).toMatchObject({
      code: 0,
      json: { verdict: 'pass', skipped: true },
      calls: NO_CALLS,
    });
  });

  test("compares a prompt with the base's, and leaves the repository as it was", async () => {
    const shop = await repository();
    const { code, json } = await shop.change(HASTY);
    expect([code, json.failures, json.categories.delivery.flips.broken]).toEqual([1, ['delivery'], ['delivery-0']]);
    expect(git(shop.root, 'status', '--porcelain')).not.toMatch(/^[A-Z]|changeover/m);
  });

  test.for([
    ['a model', suiteFile({ assistant_model: NEW })],
    ['the tools', { ...suiteFile({ tools: 'tools.yaml' }), 'tools.yaml': '- { name: guess }' }],
    ["the app's parameters", suiteFile({ request: { temperature: 2 } })],
  ] as const)('sends a change of %s to the candidate alone', async ([, files]) => {
    const shop = await repository();
    shop.models[OLD] = shop.models[NEW] = ({ body }) =>
      body.model === NEW || body.tools || body.temperature ? 'WRONG.' : 'Right.';
    expect((await shop.change(files)).json.failures).toEqual(['allergens', 'delivery']);
  });

  test('pays only for its own side once the base has been run', async () => {
    const shop = await repository();
    await shop.run('eval --out .git/results.json');
    expect(await shop.change({ 'prompts/system.md': 'Be kind.' })).toMatchObject({
      code: 0,
      calls: { old: 20, judge: 20 },
    });
  });

  test('is not made by a new api_key_env, which the base uses too', async () => {
    const shop = await repository();
    const keyed = (api_key_env?: string) => ({
      'config/models.yaml': JSON.stringify({ providers: { main: { base_url: shop.provider.url, api_key_env } } }),
    });
    const gate = (files: Record<string, string>) => {
      shop.write(files);
      return shop.run(GATE, { FIRST_API_KEY: 'first', SECOND_API_KEY: 'second' });
    };
    const unchanged = { code: 0, json: { notes: noting(/release is unchanged/) } };
    expect(await gate(keyed('FIRST_API_KEY'))).toMatchObject(unchanged);
    commitAll(shop.root);
    expect(await gate(keyed('SECOND_API_KEY'))).toMatchObject({ ...unchanged, calls: NO_CALLS });

    // The cache and an override, as 0.1.0 named them.
    const { json } = await gate(HASTY);
    const { id, ...content } = assistantRelease(loadSuite(findSuite(shop.root, undefined)), OLD);
    const [release, cache] = [contentHash(content), join(shop.root, '.changeover/cache/v1')];
    expect([json.failures, release === id]).toEqual([['delivery'], false]);
    renameSync(join(cache, `${id}.jsonl`), join(cache, `${release}.jsonl`));
    rmSync(join(cache, `${json.releases.baseline.id}.jsonl`));
    const overrides = [{ category: 'delivery', release, reason: 'Known' }];
    expect(await gate(suiteFile({ gate: { must_pass: { allergens: 90 }, overrides } }))).toMatchObject({ code: 0 });
    expect(shop.provider.calls.filter(({ body }) => body.messages[0].content.includes('hasty'))).toEqual([]);
    expect(new Set(shop.provider.calls.map(({ headers }) => headers.authorization))).toEqual(
      new Set(['Bearer second']),
    );
  });

  test('works in a folder of a larger repository, and in a suite that was renamed', async () => {
    const shop = await projectInProcess();
    shop.models[OLD] = wrongOn(/hasty/);
    const top = folderWith();
    renameSync(shop.root, join(top, 'app'));
    commitAll(top);
    rmSync(join(top, 'app/evals/shop.yaml'));
    writeFiles(join(top, 'app'), { ...HASTY, 'evals/store.yaml': suiteFile({ suite: 'store' })['evals/shop.yaml'] });
    expect((await changeoverInProcess(GATE.split(' '), { cwd: join(top, 'app/prompts') })).json.failures).toEqual([
      'allergens',
      'delivery',
    ]);
  });

  test('is inconclusive when the gate runs none of what changed', async () => {
    const shop = await repository();
    const { code, json } = await shop.change({ 'retrieval/chunks.json': '{"size": 9}' });
    expect([code, json.findings[0].message]).toEqual([3, expect.stringMatching(/retrieval\/chunks.json.*no target/)]);
    expect((await shop.change({}, '--reason "Only a comment"')).code).toBe(0);
  });

  test('is inconclusive when the base cannot be read', async () => {
    const shop = await repository(undefined, { runs_per_case: 0 });
    expect(await shop.change(suiteFile())).toMatchObject({
      code: 3,
      json: { findings: [{ message: expect.stringMatching(/HEAD cannot be read.*runs_per_case/) }] },
      calls: NO_CALLS,
    });
  });

  test('names a revision that git does not have', async () => {
    expect(await (await repository()).run('gate --base origin/main')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('fetch it'),
    });
  });
});

describe('a change cannot open its own gate', () => {
  test('by swapping the judge, or by dropping a criterion', async () => {
    const shop = await repository();
    shop.models['lenient-2026-12'] = () => '{"CORRECT": {"verdict": "PASS"}}';
    const lenient = {
      ...suiteFile({ judge: { model: 'lenient-2026-12' } }),
      'evals/rubrics/delivery.md': 'POLITE: it is polite.',
    };
    expect((await shop.change({ ...HASTY, ...lenient })).json).toMatchObject({
      failures: ['delivery'],
      notes: noting(/rubric of delivery lost CORRECT/),
    });
  });

  test('by naming a judge that does not answer', async () => {
    const shop = await repository();
    shop.models['gone-2026-12'] = (_call, response) => fail(response, 404);
    expect((await shop.change(suiteFile({ judge: { model: 'gone-2026-12' } }))).code).toBe(3);
  });

  test('by moving the project, or editing a prompt through a link', async () => {
    const shop = await repository(
      undefined,
      { prompt: 'prompts/link.md' },
      { 'text/real.md': 'You help shoppers.' },
      (root) => symlinkSync('../text/real.md', join(root, 'prompts/link.md')),
    );
    expect((await shop.change({ 'text/real.md': 'Be hasty.' })).json.failures).toEqual(['delivery']);
    mkdirSync(join(shop.root, 'app'));
    git(shop.root, 'mv', 'evals', 'config', 'prompts', 'text', 'app');
    expect((await changeoverInProcess(GATE.split(' '), { cwd: join(shop.root, 'app') })).json.failures).toEqual([
      'delivery',
    ]);
  });

  test('and under --fail-fast, one that is certain to fail costs nothing', async () => {
    const shop = await repository();
    expect(await shop.change({ 'evals/cases/all.jsonl': jsonLines(CASES.slice(1)) }, '--fail-fast')).toMatchObject({
      code: 1,
      calls: NO_CALLS,
    });
  });

  test('by removing a case, unless the archive says why', async () => {
    const shop = await repository();
    const rest = { 'evals/cases/all.jsonl': jsonLines(CASES.filter(({ id }) => id !== 'delivery-0')) };
    expect((await shop.change(rest, '--reason Tidying')).json).toMatchObject({
      failures: ['delivery'],
      findings: [{ message: expect.stringContaining('no archive entry (delivery-0)') }],
    });
    const archive = { 'evals/archive/shop.jsonl': jsonLines([{ id: 'delivery-0', reason: 'The product is gone' }]) };
    expect(await shop.change({ ...HASTY, ...archive })).toMatchObject({
      code: 0,
      json: { notes: noting(/retired \(1\): delivery-0/) },
    });
  });
});

describe('the gate cannot deadlock', () => {
  test('a change that only adds cases passes, runs just those, and says that production is below the floor', async () => {
    const shop = await repository(/question 1\d about allergens/);
    await shop.run('eval --out .git/results.json');
    const { code, json, calls } = await shop.change({
      'evals/cases/hard.jsonl': jsonLines(casesIn('allergens', 10, 10)),
    });
    expect([code, calls]).toEqual([0, { old: 10, new: 0, judge: 10 }]);
    expect(json.notes).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/added \(10\)/),
        expect.stringMatching(/Production itself fails allergens.*floor/),
      ]),
    );
  });

  test('the change that brings in the first suite passes', async () => {
    const shop = await projectInProcess();
    git(shop.root, 'init', '-q');
    git(shop.root, 'commit', '--allow-empty', '-qm', 'Start');
    expect(await shop.run(GATE)).toMatchObject({ code: 0, calls: NO_CALLS });
  });
});

describe('a written override', () => {
  const override = (category: string, release: string) =>
    suiteFile({
      gate: { must_pass: { allergens: 90 }, overrides: [{ category, release, reason: 'Read and accepted' }] },
    });

  test('accepts a tolerance category for one release only', async () => {
    const shop = await repository();
    shop.write(HASTY);
    const release = /category: delivery, release: "(\w+)"/.exec((await shop.run('gate --base HEAD')).stdout)?.[1] ?? '';
    expect(await shop.change(override('delivery', release))).toMatchObject({
      code: 0,
      calls: NO_CALLS,
      json: { notes: noting(/Overridden: delivery.*Read and accepted/) },
    });
    expect((await shop.change({ 'prompts/system.md': 'Be very hasty.' })).code).toBe(1);
  });
});
