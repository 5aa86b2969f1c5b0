import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { changeover, folderWith, launch } from '../../../support/cli.ts';
import { JUDGE, NEW, OLD, project, wrongOn } from '../../../support/project.ts';
import { completion, fail, wordJudge } from '../../../support/provider.ts';

// These stories run the built command in a process of its own, as CI does.

const GATE = `gate --candidate ${NEW} --json`;

test.for([
  ['fails', 1, wrongOn(/allergens/)],
  ['is inconclusive', 3, (_call, response) => fail(response, 404)],
] as const)('a gate that %s exits with %i, and prints only its report on stdout', async ([, code, script]) => {
  const shop = await project();
  shop.models[NEW] = script;
  expect(await shop.run(GATE)).toMatchObject({ code, json: { ship: false } });
});

test("--version prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../../../package.json', import.meta.url), 'utf8'));
  expect(await changeover(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test('a killed run goes on, paying again only for the call in flight', async () => {
  const shop = await project();
  const running = launch(['gate', '--candidate', NEW, '--concurrency', '1'], { cwd: shop.root });
  shop.models[JUDGE] = (call) =>
    shop.provider.calls.length < 30 ? wordJudge(call) : void running.child.kill('SIGKILL');
  await running.ended;
  const before = shop.provider.calls.length;
  shop.models[JUDGE] = wordJudge;
  expect((await shop.run(GATE)).code).toBe(0);
  expect(before + shop.provider.calls.length).toBe(80 + 1);
});

test('an Azure deployment gets its own URL, key and parameters, and the model that really answered is recorded', async () => {
  const shop = await project();
  const azure = await project();
  const providers = {
    main: { base_url: shop.provider.url },
    azure: {
      base_url: azure.provider.url.replace('/v1', ''),
      api_version: '2024-10-21',
      api_key_env: 'AZURE_API_KEY',
    },
  };
  const list = (deployment: object) =>
    shop.write({
      'config/models.yaml': JSON.stringify({
        providers,
        models: {
          [OLD]: { provider: 'main' },
          [JUDGE]: { provider: 'main' },
          'prod-chat': { provider: 'azure', ...deployment },
        },
      }),
    });
  azure.models['prod-chat'] = (_call, response) =>
    void response
      .writeHead(200, { 'x-ms-served-model': 'gpt-4o-2024-11-20' })
      .end(JSON.stringify(completion('gpt-4o', 'Right.')));
  const gate = () =>
    shop.run('gate --candidate prod-chat --json', {
      AZURE_API_KEY: 'azure-key',
      OPENAI_API_KEY: 'other-key',
      OPENAI_ORG_ID: 'org',
    });

  list({});
  expect(await gate()).toMatchObject({ code: 2, stderr: expect.stringContaining('attest it'), calls: { old: 0 } });
  list({ pinned: 'Set to NoAutoUpgrade', params: { set: { reasoning_effort: 'none' } } });
  expect((await gate()).json).toMatchObject({
    verdict: 'pass',
    releases: { candidate: { answeredBy: ['gpt-4o-2024-11-20'] } },
  });
  expect(azure.provider.calls[0]).toMatchObject({
    url: '/openai/deployments/prod-chat/chat/completions?api-version=2024-10-21',
    headers: { 'api-key': 'azure-key' },
    body: { reasoning_effort: 'none' },
  });
  expect(JSON.stringify([azure.provider.calls[0].headers, shop.provider.calls[0].headers])).not.toMatch(
    /other-key|organization|authorization/,
  );
});

test('`init` writes a project that goes straight to a gate', async () => {
  const { provider } = await project();
  provider.script = ({ body }) => {
    const criteria = Array.from(body.messages[0].content.matchAll(/^([A-Z_]+):/gm), ([, name]) => [
      name,
      { verdict: 'PASS' },
    ]);
    return body.model === JUDGE ? JSON.stringify(Object.fromEntries(criteria)) : 'Within 30 days.';
  };
  const where = { cwd: folderWith(), env: { OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: 'my-key' } };
  expect((await changeover(['init', '--model', OLD, '--judge', JUDGE], where)).code).toBe(0);
  expect((await changeover(['check'], where)).code).toBe(0);
  expect(await changeover(['gate', '--candidate', NEW], where)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('The judge is uncalibrated'),
  });
  expect(provider.calls[0].headers.authorization).toBe('Bearer my-key');
  expect((await changeover(['init'], where)).code).toBe(2);
});
