import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  NEW,
  OLD,
  projectFiles,
  questionOf,
  stallingAfter,
  startRollout,
  type User,
  userOf,
} from '../support/checked-project.ts';
import { changeover, folderWith, launch, writeFiles } from '../support/cli.ts';
import { fail, type Script, scriptedProvider } from '../support/provider.ts';
import { proxyTo } from '../support/proxy.ts';
import { startWorld, type World } from '../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const right: Script = () => 'Right.';
const wrongAbout =
  (category: string): Script =>
  (call) =>
    call.body.model === NEW && questionOf(call).endsWith(category) ? 'WRONG.' : 'Right.';
const withoutKey: Script = (call, response) => (call.body.model === NEW ? fail(response, 401) : 'Right.');

/** An applied project with a suite of its own, and the people who work in its folder. */
async function applied(script = right) {
  const provider = await scriptedProvider(script);
  onTestFinished(provider.close);
  const suite = `shop-${randomUUID().slice(0, 8)}`;
  const project = folderWith(projectFiles(provider.url, suite));
  const [root, lena, ana, vic] = ['root', 'lena', 'ana', 'vic'].map((name) =>
    userOf(world.url, world.tokens[name], project),
  );
  return { provider, suite, project, root, lena, ana, vic, result: await root('apply', '--json') };
}

async function started(script = right) {
  const people = await applied(script);
  return { ...people, id: await startRollout(people.lena, NEW) };
}

/** Runs the first command that was printed. */
function paste(user: User, printed: string) {
  const [, command = ''] = /^ *\$ changeover (.+)$/m.exec(printed) ?? [];
  return user(...command.split(' '));
}

describe('following a rollout', () => {
  test('status, watch, list and report agree, and the printed command approves', async () => {
    const { id, suite, ana, vic } = await started();
    const counts = { passed: 50, runs: 50, unscored: 0 };
    const sides = { baseline: counts, candidate: counts };
    const view = {
      id,
      suite,
      baseline: OLD,
      candidate: NEW,
      step: 'suite',
      state: 'awaiting_approval',
      gates: { suite: { verdict: 'pass', failures: [], categories: { allergens: sides, delivery: sides } } },
      decisions: [],
    };
    for (const command of ['watch', 'status', 'report'])
      expect(await vic('rollout', command, id, '--json')).toMatchObject({ code: 0, json: view });
    expect(await vic('rollout', 'list', '--suite', suite, '--json')).toMatchObject({ code: 0, json: [view] });
    expect((await vic('rollout', 'list')).stdout).toMatch(new RegExp(`${id} +${OLD} +${NEW} +suite +awaiting`));

    const { stdout } = await vic('rollout', 'status', id);
    expect(stdout).toMatch(/allergens +must-pass +50\/50 .* 50\/50 .* pass/);
    expect(stdout).toContain('Next: An approver other than lena');
    expect(stdout).toContain(`$ changeover rollout approve ${id} --step suite --evidence `);
    expect(await paste(vic, stdout)).toMatchObject({ code: 1, stdout: expect.stringContaining('may not approve') });
    expect(await paste(ana, stdout)).toMatchObject({ code: 0, stdout: expect.stringContaining('accepted') });
    expect(await paste(ana, stdout)).toMatchObject({ code: 1, stdout: expect.stringContaining('at the shadow step') });

    expect((await vic('rollout', 'report', id)).stdout).toMatch(
      /vic: approve at suite, refused.*\n.*ana: approve at suite, accepted.*\n.*ana: approve at suite, refused/,
    );
  });

  test('a failed tolerance: watch exits 1, and the printed command overrides', async () => {
    const { id, ana } = await started(wrongAbout('delivery'));
    const { code, stdout } = await ana('rollout', 'watch', id);
    expect(code).toBe(1);
    expect(stdout).toContain('delivery: fell from 50 of 50 to 0 of 50');
    expect((await paste(ana, stdout)).code).toBe(0);
    expect(await world.as('vic').status(id)).toMatchObject({ step: 'shadow', decisions: [{ kind: 'override' }] });
  });

  test('an inconclusive gate: watch exits 3, and the printed command tries again', async () => {
    const { id, provider, lena } = await started(withoutKey);
    const { code, stdout } = await lena('rollout', 'watch', id);
    expect(code).toBe(3);
    expect(stdout).toMatch(/Unscored: .*new-2026-10/);
    provider.script = right;
    expect((await paste(lena, stdout)).code).toBe(0);
    expect(await lena('rollout', 'watch', id, '--json')).toMatchObject({
      code: 0,
      json: { state: 'awaiting_approval' },
    });
  });

  test('a failed must-pass category: watch exits 1, and the printed command reports why', async () => {
    const { id, lena } = await started(wrongAbout('allergens'));
    const { code, stdout } = await lena('rollout', 'watch', id);
    expect(code).toBe(1);
    expect(stdout).toMatch(new RegExp(`rejected[^]*Stay on ${OLD}`));
    expect(await paste(lena, stdout)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('allergens: 0 of 50 is below the floor of 90%'),
    });
  });

  test('a running suite shows its progress, and a watch outlasts a break in the connection', async () => {
    const { id, lena } = await started(stallingAfter(60).script);
    await expect.poll(async () => (await lena('rollout', 'status', id)).stdout).toContain('60 of 200 runs done');

    const proxy = await proxyTo(new URL(world.url).host);
    onTestFinished(proxy.close);
    const env = { CHANGEOVER_URL: `http://${proxy.address}`, CHANGEOVER_TOKEN: world.tokens.vic };
    const watch = launch(['rollout', 'watch', id, '--json'], { env });
    onTestFinished(() => void watch.child.kill());
    await expect.poll(() => watch.output.stderr).toContain('60 of 200 runs done');
    proxy.cut();
    await expect.poll(proxy.turnedAway).toBeGreaterThan(0);
    proxy.restore();

    expect((await lena('rollout', 'abort', id, '--reason', 'Too slow')).code).toBe(0);
    expect(await watch.ended).toMatchObject({
      code: 1,
      json: { state: 'aborted', decisions: [{ kind: 'abort', by: 'lena', reason: 'Too slow' }] },
    });
  });
});

describe('administering', () => {
  test('apply sets the first baseline, and after that moves no traffic', async () => {
    const { provider, suite, project, root, result } = await applied();
    expect(result).toMatchObject({ code: 0, json: { suites: [{ suite, changed: true, baseline: OLD }] } });
    expect((await root('apply')).stdout).toContain('is unchanged');

    writeFiles(project, projectFiles(provider.url, suite, { assistant_model: NEW }));
    const { code, stdout } = await root('apply', '--reason', 'Skip the rollout');
    expect(code).toBe(0);
    expect(stdout).toMatch(new RegExp(`${OLD} serves it.* differ .* model`));
    const suites = await fetch(`${world.url}/api/suites`, { headers: { authorization: `Bearer ${world.tokens.vic}` } });
    expect(await suites.json()).toContainEqual(expect.objectContaining({ suite, baseline: OLD, canary: null }));
  });

  test('token create prints the token alone, and the token has its role', async () => {
    const root = userOf(world.url, world.tokens.root);
    const { code, stdout } = await root('token', 'create', 'val', '--role', 'viewer');
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/^\S{30,}\n$/) });
    const val = userOf(world.url, stdout.trim());
    expect((await val('rollout', 'list')).code).toBe(0);
    expect(await val('token', 'create', 'val', '--role', 'admin', '--json')).toMatchObject({
      code: 1,
      json: { error: expect.stringContaining('The viewer role may not') },
    });
    expect((await root('token', 'create', 'bot', '--role', 'app', '--json')).json.token).toMatch(/^\S{30,}$/);
  });
});

describe('mistakes', () => {
  test.for([
    ['rollout status nothing', 2, 'There is no rollout "nothing"'],
    ['rollout watch nothing', 2, 'There is no rollout "nothing"'],
    ['rollout approve nothing', 2, '--step'],
    ['rollout approve nothing --step swich', 2, 'suite, shadow, canary, switch'],
    ['rollout abort nothing', 2, '--reason'],
    [`rollout start ${NEW} --percent 80`, 2, 'up to 50'],
    ['token create ana --role boss', 2, 'admin, lead, approver, viewer, app'],
    ['apply', 2, 'changeover init'],
  ] as const)('%s exits %i', async ([command, code, message]) => {
    const said = expect.stringContaining(message);
    const result = await userOf(world.url, world.tokens.root, folderWith())(...command.split(' '), '--json');
    expect(result).toMatchObject({ code, stderr: said, json: { error: said } });
    expect(result.stderr).not.toMatch(/^ +at /m);
  });

  test('a start that cannot be says why', async () => {
    const { id, suite, lena, ana } = await started();
    const refusal = (code: number, message: string) => ({ code, stderr: expect.stringContaining(message) });
    expect(await lena('rollout', 'start', NEW)).toMatchObject(refusal(1, `already has an open rollout, ${id}`));
    expect(await ana('rollout', 'start', NEW)).toMatchObject(refusal(1, 'That takes lead or admin'));
    expect(await lena('rollout', 'start', NEW, '--suite', `${suite}x`)).toMatchObject(refusal(2, `"${suite}"`));
  });

  test('a missing server or token says what to set', async () => {
    const list = (env: NodeJS.ProcessEnv) => changeover(['rollout', 'list'], { cwd: folderWith(), env });
    const proxy = await proxyTo(new URL(world.url).host);
    await proxy.close();
    const away = `http://${proxy.address}`;

    expect(
      await Promise.all([
        list({}),
        list({ CHANGEOVER_URL: world.url }),
        list({ CHANGEOVER_URL: world.url, CHANGEOVER_TOKEN: 'stale' }),
        list({ CHANGEOVER_URL: away, CHANGEOVER_TOKEN: world.tokens.vic }),
      ]),
    ).toMatchObject([
      { code: 2, stderr: expect.stringContaining('changeover up') },
      { code: 2, stderr: expect.stringContaining('CHANGEOVER_TOKEN is not') },
      { code: 1, stderr: expect.stringContaining('The token is missing, unknown') },
      { code: 2, stderr: expect.stringContaining(`No answer from Changeover at ${away}`) },
    ]);
  });
});
