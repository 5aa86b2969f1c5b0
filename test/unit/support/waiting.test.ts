import { expect, test } from 'vitest';
import type { RolloutView } from '../../../api/rollouts/schemas.ts';
import { untilState } from '../../support/waiting.ts';

const ended = { at: '2026-01-01', because: 'A must-pass category failed.' };

/** Gives each status in turn. */
const statuses =
  (...views: object[]) =>
  async () =>
    ({ ended: null, gates: {}, ...views.shift() }) as RolloutView;

test('a wait fails as soon as the rollout has ended otherwise, and says why', async () => {
  const gates = { suite: { findings: [{ message: 'allergens passed 4 of 5' }] } };
  const status = statuses({ step: 'suite', state: 'running' }, { step: 'suite', state: 'rejected', ended, gates });
  await expect(untilState(status, 'suite', 'awaiting_approval')).rejects.toThrow(
    /Expected suite awaiting_approval, but it is at suite rejected.*must-pass category failed.*4 of 5/s,
  );
});

test('a wait for a rollback goes on past the switch', async () => {
  const status = statuses(...['switched', 'rolled_back'].map((state) => ({ step: 'switch', state, ended })));
  expect(await untilState(status, 'switch', 'rolled_back')).toMatchObject({ state: 'rolled_back' });
});
