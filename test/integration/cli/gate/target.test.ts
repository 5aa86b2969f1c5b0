import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, jsonLines, writeFiles } from '../../../support/cli.ts';
import { changeoverInProcess, projectInProcess } from '../../../support/in-process-cli.ts';
import { CASES, commitAll, NEW } from '../../../support/project.ts';
import { scriptedProvider } from '../../../support/provider.ts';

/** The example app in a repository of its own. Its model repeats the text that was retrieved for it. */
async function helpDesk() {
  const provider = await scriptedProvider(({ body }) => body.messages.at(-2)?.content);
  onTestFinished(provider.close);
  const root = folderWith();
  cpSync(new URL('../../../../examples/target-app', import.meta.url), root, { recursive: true });
  const edit = (path: string, from: string | RegExp, to: string) =>
    writeFiles(root, { [path]: readFileSync(join(root, path), 'utf8').replace(from, to) });
  const env = { ...process.env, PORT: '0', OPENAI_BASE_URL: provider.url };

  /** Starts the app as its files are now, and points the suite at it. */
  const start = async () => {
    const app = spawn(process.execPath, ['server.js'], { cwd: root, env });
    onTestFinished(() => void app.kill());
    const url = String(await once(app.stdout, 'data')).trim();
    edit('evals/help-desk.yaml', /http:[^"]+/, url);
    return url;
  };
  const baseUrl = await start();
  commitAll(root);
  const run = (...args: string[]) => changeoverInProcess([...args, '--json'], { cwd: root, env });
  return {
    root,
    provider,
    baseUrl,
    start,
    edit,
    run,
    breakRetrieval: () => edit('retrieval/search.js', 'RESULTS = 2', 'RESULTS = 1'),
  };
}

test("catches a change to the app's retrieval against the base's own target", async () => {
  const app = await helpDesk();
  app.breakRetrieval();
  await app.start();
  const { code, json } = await app.run('gate', '--base', 'HEAD', '--base-target', app.baseUrl);
  expect([code, json.categories.policies.flips.broken]).toEqual([1, ['return-then-refund']]);
  expect(json.releases.baseline.revision).not.toBe(json.releases.candidate.revision);
});

test("uses the base's stored results, also after a commit that left the app alone", async () => {
  const app = await helpDesk();
  await app.run('eval', '--out', '.git/results.json');
  writeFiles(app.root, { 'README.md': 'Hello' });
  commitAll(app.root);
  app.breakRetrieval();
  await app.start();
  app.provider.calls.length = 0;
  expect((await app.run('gate', '--base', 'HEAD')).json.failures).toEqual(['policies']);
  // Five cases three times, and the trial request.
  expect(app.provider.calls).toHaveLength(16);
});

test('is inconclusive with neither, and when both sides reach the same revision', async () => {
  const app = await helpDesk();
  app.breakRetrieval();
  const message = async (...flags: string[]) => {
    const { code, json } = await app.run('gate', '--base', 'HEAD', ...flags);
    return `${code} ${json.findings[0].message}`;
  };
  expect(await message('--base-target', app.baseUrl)).toMatch(/^3 .*never compared with itself/);
  const url = await app.start();
  expect(await message()).toMatch(/^3 .*--base-target/);
  expect(await message('--base-target', url)).toMatch(/^3 .*never compared with itself/);
});

test('notices a new revision that no trigger file shows, and passes a harmless change with a reason', async () => {
  const app = await helpDesk();
  app.edit('evals/help-desk.yaml', 'retrieval/**', 'README.md');
  commitAll(app.root);
  writeFiles(app.root, { 'README.md': 'Hello' });
  const gate = (...flags: string[]) => app.run('gate', '--base', 'HEAD', '--base-target', app.baseUrl, ...flags);
  expect([(await gate()).code, (await gate('--reason', 'Only the docs')).code]).toEqual([3, 0]);
  commitAll(app.root);
  app.breakRetrieval();
  await app.start();
  expect((await gate()).json.failures).toEqual(['policies']);
});

test('needs no second target for a change that only adds cases', async () => {
  const app = await helpDesk();
  writeFiles(app.root, {
    'evals/cases/new.jsonl': jsonLines([
      { id: 'new', category: 'prices', input: 'Is wrapping free?', checks: [{ type: 'contains', value: '$1' }] },
    ]),
  });
  expect(await app.run('gate', '--base', 'HEAD')).toMatchObject({
    code: 0,
    json: { categories: { prices: { candidate: { passed: 6, runs: 9 } } } },
  });
});

/** A target that replies as the test says. */
async function scriptedTarget(reply: (request: Record<string, unknown>) => object) {
  const target = await scriptedProvider(
    ({ body }, response) =>
      void response.end(JSON.stringify({ answer: 'Right.', revision: 'r1', model: body.model, ...reply(body) })),
  );
  onTestFinished(target.close);
  const fixtures = {
    context: [{ id: 'label', text: 'Contains sesame.' }],
    tool_results: [{ name: 'stock', result: 4 }],
  };
  const shop = await projectInProcess(
    { target: { url: target.url } },
    { 'evals/cases/all.jsonl': jsonLines(CASES.with(0, { ...CASES[0], ...fixtures })) },
  );
  return {
    target,
    fixtures,
    gate: () => shop.run(`gate --candidate ${NEW} --json --concurrency 1`, { OPENAI_API_KEY: 'secret' }),
  };
}

test("tells a target that this is an eval, gives it the case's fixtures, and keys results on its revision", async () => {
  let revision = 'r1';
  const { target, fixtures, gate } = await scriptedTarget(() => ({ revision }));
  expect(await gate()).toMatchObject({ code: 0, calls: { old: 0, new: 0, judge: 40 } });
  expect(target.calls[2]).toMatchObject({
    headers: { 'x-changeover-eval': '1' },
    body: { eval: true, caseId: CASES[0].id, messages: [{ content: CASES[0].input }], ...fixtures },
  });
  expect(target.calls[2].headers.authorization).toBeUndefined();
  expect((await gate()).calls.judge).toBe(0);
  revision = 'r2';
  expect((await gate()).calls.judge).toBe(40);
});

test.for([
  ['ignores the model that it is asked for', () => ({ model: 'its-own-1' }), /never compared with itself/],
  [
    'is redeployed during the run',
    ({ caseId }) => ({ revision: caseId === 'allergens-3' ? 'r2' : 'r1' }),
    /changed from revision r1 to r2/,
  ],
  ['does not report its revision', () => ({ revision: undefined }), /no valid revision/],
] as const)('passes nothing through a target that %s', async ([, reply, message]) => {
  const { code, stdout } = await (await scriptedTarget(reply)).gate();
  expect([code, stdout]).toEqual([3, expect.stringMatching(message)]);
});
