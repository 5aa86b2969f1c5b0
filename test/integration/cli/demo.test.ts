import { expect, onTestFinished, test } from 'vitest';
import { launch } from '../../support/cli.ts';

test('with no terminal the demo runs to its end: one version rejected, one rolled back, one switched', async () => {
  const { child, ended } = launch(['demo', '--json']);
  onTestFinished(async () => {
    child.kill();
    await ended;
  });
  const { code, json, stderr } = await ended;

  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/provider .* simulated/) });
  expect(json).toMatchObject({
    simulated: true,
    rollouts: [
      { step: 'suite', state: 'rejected', gates: { suite: { verdict: 'fail' } } },
      { step: 'canary', state: 'rolled_back', gates: { suite: { verdict: 'pass' }, canary: { verdict: 'fail' } } },
      { step: 'switch', state: 'switched', gates: { canary: { verdict: 'pass' } } },
    ],
  });
});
