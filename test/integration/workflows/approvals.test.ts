import { afterAll, beforeAll, describe, test } from 'vitest';
import { submitDecision } from '../../../store/rollouts/decisions.ts';
import { fail } from '../../support/provider.ts';
import { startStory, startWorld, type World } from '../../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const refused = (expect, answer: RegExp) => ({ outcome: 'refused', answer: expect.stringMatching(answer) });

describe.concurrent('an approval', () => {
  test('that is early is refused, and is not kept for when the gate passes', async ({ expect }) => {
    let release = () => {};
    const held = new Promise<void>((resolve) => (release = resolve));
    const story = await startStory(world, { candidate: () => held.then(() => 'Also right.') });
    await expect.poll(() => story.provider.callsTo('new-2026-10').length).toBeGreaterThan(0);
    expect(await story.signal('approve', { by: 'ana', step: 'suite' })).toMatchObject(refused(expect, /came early/));
    expect(await story.decide('ana', 'approve', { step: 'suite' })).toMatchObject(refused(expect, /still running/));
    release();

    await story.pass.suite();
    expect(await story.signal('approve', { by: 'ana', step: 'shadow' })).toMatchObject(
      refused(expect, /at the suite step/),
    );
    expect(await story.decide('ana', 'approve', { step: 'canary' })).toMatchObject(
      refused(expect, /at the suite step/),
    );
    await story.advance('1d');
    expect(await story.status()).toMatchObject({ step: 'suite', state: 'awaiting_approval' });
  });

  test('that is stale is refused, and must name its evidence once a step has had two verdicts', async ({ expect }) => {
    const story = await startStory(world, {
      candidate: (_call, response) => fail(response, 429, { type: 'insufficient_quota' }),
    });
    const first = (await story.reaches('suite', 'blocked')).gates.suite;
    expect(first).toMatchObject({
      verdict: 'inconclusive',
      unscoredBecause: [expect.stringContaining('out of credit')],
    });
    expect(await story.decide('ana', 'override')).toMatchObject(refused(expect, /Nobody overrides/));

    story.models['new-2026-10'] = () => 'Also right.';
    await story.decide('lena', 'extend');
    const second = (await story.pass.suite()).gates.suite;
    expect(
      story.provider.callsTo('old-2026-06').filter(({ body }) => body.messages[1].content.startsWith('Golden')),
    ).toHaveLength(10);
    expect(await story.decide('ana', 'approve', { step: 'suite', evidence: first?.evidence })).toMatchObject(
      refused(expect, /not the current evidence/),
    );
    expect(await story.decide('ana', 'approve', { step: 'suite' })).toMatchObject(refused(expect, /2 verdicts/));
    expect(await story.decide('ana', 'approve', { step: 'suite', evidence: second?.evidence })).toMatchObject({
      outcome: 'accepted',
    });
  });

  test('that is repeated counts once', async ({ expect }) => {
    const story = await startStory(world, { config: { rollout: { approvals: { required: 2 } } } });
    await story.pass.suite();
    const sameMessage = { id: 'delivered-twice', by: 'ana', step: 'suite' };
    await story.workflow.signal('approve', sameMessage);
    await story.workflow.signal('approve', sameMessage);
    await expect.poll(async () => (await story.status()).next.who).toBe('An approver other than lena and ana');
    expect(await story.signal('approve', { by: 'ANA', step: 'suite' })).toMatchObject(
      refused(expect, /already approved/),
    );
    expect((await story.status()).step).toBe('suite');

    expect(await story.decide('ben', 'approve', { step: 'suite' })).toMatchObject({ outcome: 'accepted' });
    expect(await story.signal('approve', { by: 'ben', step: 'suite' })).toMatchObject(
      refused(expect, /at the shadow step/),
    );
    const { step, decisions } = await story.status();
    expect([step, ...decisions.map(({ outcome }) => outcome)]).toEqual([
      'shadow',
      'accepted',
      'refused',
      'accepted',
      'refused',
    ]);
  });

  test('cannot stand in for the second of two overrides', async ({ expect }) => {
    const candidate = ({ body }) => (body.messages.at(-1).content.includes('delivery') ? 'WRONG.' : 'Right.');
    const story = await startStory(world, { candidate, config: { rollout: { approvals: { required: 2 } } } });
    await story.reaches('suite', 'blocked');
    await story.decide('ana', 'override');
    expect(await story.decide('ben', 'approve', { step: 'suite' })).toMatchObject(refused(expect, /did not pass/));
    await story.decide('ben', 'override');
    expect((await story.status()).step).toBe('shadow');
  });

  test('does not hide an abort that a person gave the same id', async ({ expect }) => {
    const story = await startStory(world);
    await story.pass.suite();
    await story.signal('approve', { id: 'CHG-1', by: 'ana', step: 'suite' });
    await story.signal('abort', { id: 'CHG-1', by: 'ana' });
    expect(await story.workflow.result()).toBe('aborted');
  });

  test('that is sent again after a refusal is heard, and so is a second extension, under one id', async ({
    expect,
  }) => {
    let release = () => {};
    const held = new Promise<void>((resolve) => (release = resolve));
    const story = await startStory(world, { candidate: () => held.then(() => 'Also right.') });
    await expect.poll(() => story.provider.callsTo('new-2026-10').length).toBeGreaterThan(0);
    const [approval, extension] = ['CHG-1', 'CHG-2'].map((id) => ({ id, by: 'ana', step: 'suite' }));
    await story.signal('approve', approval);
    release();
    await story.pass.suite();
    await story.signal('extend', extension);
    await story.workflow.signal('extend', extension);
    await story.workflow.signal('approve', approval);
    await story.advance('0s');
    const outcomes = async () => (await story.status()).decisions.map(({ outcome }) => outcome);
    expect(await outcomes()).toEqual(['refused', 'accepted', 'accepted', 'accepted']);

    // The outbox may send a message twice.
    const { id } = await story.decide('ana', 'approve', { step: 'shadow' });
    await world.db.insertInto('outbox').values({ rolloutId: story.id, decisionId: id }).execute();
    await expect
      .poll(() => world.db.selectFrom('outbox').selectAll().where('decisionId', '=', id).execute())
      .toEqual([]);
    await story.advance('0s');
    expect(await outcomes()).toHaveLength(5);
  });

  test('keeps its reason out of Temporal, and redacted on the record', async ({ expect }) => {
    const candidate = ({ body }) => (body.messages.at(-1).content.includes('delivery') ? 'WRONG.' : 'Right.');
    const story = await startStory(world, { candidate });
    await story.reaches('suite', 'blocked');
    const reason = 'Complaint from jane@example.com';
    expect(await story.decide('ana', 'override', { reason })).toMatchObject({ outcome: 'accepted' });
    const history = await story.historyText();
    expect([history.includes('"by":"ana"'), history.includes('Complaint')]).toEqual([true, false]);

    await story.signal('abort', { by: 'ben', reason });
    const audit = await world.db.selectFrom('audit').select('detail').where('subject', '=', story.id).execute();
    expect(JSON.stringify(audit).match(/Complaint from \[email:/gi)).toHaveLength(3);
    expect(JSON.stringify([audit, await story.status()])).not.toContain('jane@');
  });

  test.for([
    ['is heard when it is held up past the deadline', '0s', 'accepted'],
    ['does not put off the expiry for ever', '1h', 'refused'],
  ])('that was made in time %s', async ([, longer, outcome], { expect }) => {
    const story = await startStory(world);
    await story.pass.suite();
    const decision = {
      id: 'held',
      kind: 'approve',
      by: 'ana',
      role: 'approver',
      step: 'suite',
      at: Date.now(),
    } as const;
    await submitDecision(world.db, story.id, decision, { refusal: undefined, signal: false });
    await story.advance('168.02h');
    expect((await story.status()).state).toBe('awaiting_approval');
    await story.advance(longer);
    await world.db.insertInto('outbox').values({ rolloutId: story.id, decisionId: decision.id }).execute();
    await expect.poll(async () => (await story.status()).decisions).toMatchObject([{ outcome }]);
  });

  test('by whoever started the rollout is refused, even from an admin', async ({ expect }) => {
    const story = await startStory(world, { startedBy: 'root' });
    await story.pass.suite();
    expect(await story.decide('root', 'approve', { step: 'suite' })).toMatchObject(
      refused(expect, /started this rollout/),
    );
    expect(await story.signal('approve', { by: 'Root', step: 'suite' })).toMatchObject(
      refused(expect, /started this rollout/),
    );
  });

  test('by whoever started the rollout is accepted under allow_self', async ({ expect }) => {
    const story = await startStory(world, {
      startedBy: 'root',
      config: { rollout: { approvals: { allow_self: true } } },
    });
    await story.pass.suite();
    expect(await story.decide('root', 'approve', { step: 'suite' })).toMatchObject({ outcome: 'accepted' });
  });

  test('without the role, a name or a step is refused, on the record', async ({ expect }) => {
    const story = await startStory(world);
    await story.pass.suite();
    expect(await story.decide('vic', 'approve', { step: 'suite' })).toMatchObject(
      refused(expect, /viewer role may not approve/),
    );
    expect(await story.signal('approve', { by: 'lou', role: 'lead', step: 'suite' })).toMatchObject(
      refused(expect, /lead role may not/),
    );
    expect(await story.signal('abort', { by: 'vic', role: 'viewer' })).toMatchObject(
      refused(expect, /viewer role may not abort/),
    );
    expect(await story.signal('approve', { step: 'suite' })).toMatchObject(refused(expect, /no valid by/));
    expect(await story.signal('approve', { by: 'ana' })).toMatchObject(refused(expect, /must name its step/));
    for (const junk of [undefined, null, 'yes', 7, { by: '\0', step: 'all' }]) {
      expect(await story.signal('approve', junk)).toMatchObject({ outcome: 'refused' });
    }
    expect((await story.status()).state).toBe('awaiting_approval');

    const audit = await world.db.selectFrom('audit').selectAll().where('subject', '=', story.id).execute();
    expect(audit.filter(({ action }) => action.startsWith('decision.'))).toHaveLength(10);
    await expect(world.db.deleteFrom('audit').execute()).rejects.toThrow('append-only');
  });
});
