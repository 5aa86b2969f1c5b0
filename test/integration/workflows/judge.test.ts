import { afterAll, beforeAll, describe, test } from 'vitest';
import { isHeldOut } from '../../../project/golden-set/held-out.ts';
import { CALIBRATED, calibrationSet } from '../../support/project.ts';
import { taggedText } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';
import { MINIMAL, startStory, startWorld, type World } from '../../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const calibrated = (confusion: object) => ({
  config: CALIBRATED,
  files: {
    calibration: Object.values(calibrationSet(confusion))[0]
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  },
});
const TRUSTED = calibrated({ bothPass: 16, bothFail: 4 });
const calibrationCalls = ({ provider }) =>
  provider.calls.filter((call) => taggedText(call, 'user')?.startsWith('Question')).length;

describe.concurrent('the judge of a rollout', () => {
  test('is calibrated first, and not again by the next rollout', async ({ expect }) => {
    const story = await startStory(world, TRUSTED);
    const { gates } = await story.pass.suite();
    expect(gates.suite).toMatchObject({ calibration: { verdict: 'pass', agreement: 1 }, notes: [] });
    await story.decide('lena', 'abort');
    await (await story.start('new-2026-10')).pass.suite();
    expect(calibrationCalls(story)).toBe(20);
  });

  test('is calibrated again when the last result is a month old', async ({ expect }) => {
    const candidate = ({ body }) => (body.messages.at(-1).content.includes('delivery') ? 'WRONG.' : 'Right.');
    const story = await startStory(world, {
      ...TRUSTED,
      candidate,
      config: { ...CALIBRATED, rollout: { approvals: { expire: '60d' } } },
    });
    await story.reaches('suite', 'blocked');
    await story.advance('31.5d');
    await story.decide('lena', 'extend');
    await story.reaches('suite', 'blocked');
    expect(calibrationCalls(story)).toBe(40);
  });

  test('stops the rollout, beyond any override, when it fails its calibration', async ({ expect }) => {
    const story = await startStory(world, calibrated({ bothPass: 16, bothFail: 2, missedFailures: 2 }));
    const { gates } = await story.reaches('suite', 'blocked');
    expect(gates.suite?.findings).toMatchObject([{ message: expect.stringContaining('catches 2 of 4') }]);
    expect(story.provider.callsTo('new-2026-10')).toHaveLength(1);
    expect(await story.decide('ana', 'override')).toMatchObject({ outcome: 'refused' });
  });

  test('needs a recorded acceptance when it has no calibration set, and every verdict then says so', async ({
    expect,
  }) => {
    const story = await startStory(world, MINIMAL);
    await story.pass.canary();
    await story.decide('ana', 'approve', { step: 'canary' });
    const { gates } = await story.reaches('switch', 'switched');
    const caveat = [expect.stringMatching(/judge is uncalibrated.*lena accepted that: It judges by one word/)];
    expect(Object.values(gates).map(({ notes }) => notes)).toEqual([caveat, caveat, caveat, caveat]);
    await expect(world.as('lena').start({ suite: story.suite, model: 'next-2026-12' })).rejects.toThrow(
      '--accept-uncalibrated',
    );
  });
});

describe.concurrent('a server', () => {
  test('takes a loosened rule only with a reason, which is audited, and an open rollout keeps its own rules', async ({
    expect,
  }) => {
    const story = await startStory(world, { startedBy: 'root' });
    const looser = smallSuite(story.provider.url, {
      suite: story.suite,
      gate: { must_pass: { allergens: 50 } },
      rollout: { approvals: { allow_self: true } },
    });
    await expect(world.as('root').apply(looser)).rejects.toThrow(
      /allergens went from 90 to 50[^]*allow_self went from false to true/,
    );
    await world.as('root').apply(looser, 'We are a team of one');
    const audit = await world.db
      .selectFrom('audit')
      .selectAll()
      .where('subject', '=', story.suite)
      .orderBy('seq')
      .execute();
    expect(audit.at(-1)).toMatchObject({
      actor: 'root',
      detail: { reason: 'We are a team of one', loosened: { length: 2 } },
    });
    await story.pass.suite();
    expect(await story.decide('root', 'approve', { step: 'suite' })).toMatchObject({ outcome: 'refused' });

    await expect(world.as('root').apply({ ...looser, cases: looser.cases.slice(1) })).rejects.toThrow(
      'no archive entry',
    );
    expect(await world.as('root').apply(smallSuite(story.provider.url, { suite: story.suite }))).toMatchObject({
      changed: true,
    });
  });

  test('refuses an alias, in a suite and as a candidate', async ({ expect }) => {
    const story = await startStory(world);
    await expect(story.start('gpt-4o')).rejects.toThrow('gpt-4o is an alias');
    await expect(
      world.as('root').apply(smallSuite(story.provider.url, { suite: 'aliased', judge: { model: 'judge-latest' } })),
    ).rejects.toThrow('is an alias');
  });

  test('keeps text out of its evidence, and looks up the failing examples that are not held out', async ({
    expect,
  }) => {
    const story = await startStory(world, { candidate: () => 'WRONG, and private.', config: { held_out_share: 0.5 } });
    const view = await story.reaches('suite', 'rejected');
    expect(JSON.stringify(view)).not.toMatch(/private|By the word/);
    const tuned = smallSuite(story.provider.url).cases.filter(({ id }) => !isHeldOut(id, { share: 0.5, revealed: [] }));
    expect(await world.as('vic').examples(story.id)).toMatchObject(
      tuned.map(({ id }) => ({
        caseId: id,
        answer: [{ content: 'WRONG, and private.' }],
        reasons: ['CORRECT: By the word.'],
      })),
    );
  });
});
