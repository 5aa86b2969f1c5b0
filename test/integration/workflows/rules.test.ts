import { afterAll, beforeAll, describe, test } from 'vitest';
import type { ModelView } from '../../../api/models/endpoints.ts';
import { statusLines } from '../../../cli/render/rollout.ts';
import { findDecision, submitDecision } from '../../../store/rollouts/decisions.ts';
import { fail } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';
import { SHORT_WAITS, type Story, startStory, startWorld, type World } from '../../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const JUDGE = 'judge-2026-06';
const rollout = (more: object = {}) => ({
  rollout: { ...SHORT_WAITS.rollout, canary: { check_every: '4d' }, ...more },
});
const apply = ({ provider, suite }: Story, config: object, files: object = {}) =>
  world.as('root').apply(smallSuite(provider.url, { suite, ...config }, files), 'For the test');

describe.concurrent('a rollout', () => {
  test('gets a larger share only as it gets an approval', async ({ expect }) => {
    const story = await startStory(world, {
      config: rollout({ approvals: { required: 2 } }),
      request: { percent: 5 },
      startedBy: 'root',
    });
    await story.pass.suite();
    await story.traffic(50, '20h', { ago: '21h' });
    for (const step of ['suite', 'shadow'] as const) {
      await story.reaches(step, 'awaiting_approval');
      for (const name of ['ana', 'ben']) await story.decide(name, 'approve', { step });
    }
    await story.advance('169h');
    const first = (await story.reaches('canary', 'blocked')).gates.canary?.evidence;
    const answer = async (decision: Promise<{ outcome: string; answer: string | null }>) =>
      decision.then(({ outcome, answer: text }) => `${outcome}: ${text}`, String);
    const raise = (name: string, percent: number, evidence?: string) =>
      answer(story.decide(name, 'extend', { percent, evidence }));
    const signal = (payload: object) => answer(story.signal('extend', { percent: 25, ...payload }));

    expect(await raise('lena', 25)).toMatch(/larger share .* approver or admin/);
    expect(await signal({ by: 'lena', role: 'lead', step: 'canary' })).toMatch(/^refused.*approver or admin/);
    const held = { id: 'held', kind: 'extend', by: 'lena', role: 'lead', step: 'canary', percent: 25 } as const;
    await submitDecision(world.db, story.id, { ...held, at: Date.now() }, { refusal: undefined, signal: true });
    await expect
      .poll(async () => (await findDecision(world.db, story.id, held.id))?.answer)
      .toMatch(/approver or admin/);
    expect(await signal({ by: 'ana' })).toMatch(/^refused.*must name its step/);
    expect(await raise('root', 25)).toMatch(/^refused: root started this rollout/);
    expect((await world.as('lena').status(story.id)).largerShare).toHaveProperty('refusal');
    expect(await raise('ana', 40)).toMatch(/^accepted.*1 more/);
    expect(await signal({ by: 'ANA', step: 'canary' })).toMatch(/^refused.*already/);
    expect(await story.status()).toMatchObject({ percent: 5, state: 'blocked' });

    // A lead still extends at the same share, and what ana agreed to does not carry over to the next verdict.
    expect(await raise('lena', 5)).toMatch(/^accepted/);
    await story.advance('73h');
    const { gates, next } = await story.reaches('canary', 'blocked');
    const second = gates.canary?.evidence;
    expect(next.commands).toContainEqual(expect.stringContaining(`--evidence ${second} --percent N`));
    expect(await raise('ben', 25)).toMatch(/^refused.*2 verdicts/);
    expect(await raise('ben', 25, first)).toMatch(/^refused.*not the current evidence/);
    expect(await raise('ben', 25, second)).toMatch(/^accepted.*1 more/);
    expect(await signal({ by: 'ana', step: 'canary', evidence: second, percent: 40 })).toMatch(/^accepted.*25%/);
    expect(await story.status()).toMatchObject({ percent: 25, state: 'running' });
  });

  test('keeps its judge among the models in use, and names it when it has gone', async ({ expect }) => {
    const story = await startStory(world, { config: rollout(), listed: { [JUDGE]: { retires: '2099-01-01' } } });
    await story.intoCanary();
    await apply(story, { ...rollout(), judge: { model: 'judge-2026-12' } });
    const listed = async () =>
      (await world.as('vic').get<ModelView[]>('/api/models')).find(
        ({ model, baseUrl }) => model === JUDGE && baseUrl === story.provider.url,
      );
    expect(await listed()).toMatchObject({ uses: [{ as: 'judge', rolloutId: story.id }], retiresOn: '2099-01-01' });

    story.models[JUDGE] = (_call, response) => fail(response, 404, { code: 'model_not_found' });
    for (const arm of ['candidate', 'baseline'] as const) await story.traffic(30, '6d', { arm });
    await story.advance('97h');
    expect((await story.status()).notices.at(-1)?.text).toMatch(/judge-2026-06.*Abort/);
    await story.advance('72h');
    const blocked = await story.reaches('canary', 'blocked');
    expect(statusLines(blocked, Date.now()).join('\n')).toMatch(/no longer serves judge-2026-06.*\n.*a new rollout/);
    expect(blocked.next.commands.join()).not.toContain('extend');
    expect(blocked.notices.at(-1)?.text).toMatch(/is blocked.*Abort/);
    expect((await story.decide('ana', 'override')).answer).not.toMatch(/Extend/);

    await story.decide('lena', 'abort');
    expect(await listed()).toBeUndefined();
    await apply(story, rollout());
    const dryRun = () => world.as('lena').start({ suite: story.suite, model: 'new-2026-10', dryRun: true });
    await expect(dryRun()).rejects.toThrow(/judge\.model: .*no longer serves judge-2026-06/);
    story.models[JUDGE] = () => 'Back.';
    await expect(dryRun()).resolves.toMatchObject({ id: null });
  });

  test('does not start with a must-pass category that nothing can judge', async ({ expect }) => {
    const story = await startStory(world);
    await story.decide('lena', 'abort');
    const { cases, rubrics } = smallSuite(story.provider.url);
    const checked = cases.map((golden) => ({ ...golden, checks: [{ type: 'not_contains', value: 'WRONG' }] }));
    await apply(story, {}, { cases: checked, rubrics: rubrics.slice(1) });
    await expect(story.start('new-2026-10')).rejects.toThrow(
      /gate\.must_pass\.allergens: .*evals\/rubrics\/allergens\.md/,
    );
    expect(await world.as('vic').list(story.suite)).toHaveLength(1);
  });
});
