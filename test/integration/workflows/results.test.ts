import { stat } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { awaitResult } from '../../../temporal-config/results.ts';
import { newNamespace } from '../../support/servers.ts';

test('a wait that runs out in a busy process means "still running", and never a failure', async () => {
  const { client, close } = await newNamespace();
  onTestFinished(close);
  await client.workflow.start('endless', { workflowId: 'endless', taskQueue: 'unpolled' });
  const wait = (id: string, ms: number) => awaitResult(client, id, ms, new AbortController().signal);

  // While an I/O callback blocks the process, the server's reply can overtake the client's own timer.
  let busy = true;
  const block = () =>
    stat('.', () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 40);
      if (busy) block();
    });
  block();
  const outcomes = await Promise.allSettled(Array.from({ length: 300 }, (_, n) => wait('endless', 500 + 5 * n)));
  busy = false;

  expect(outcomes.filter((one) => one.status === 'rejected' || one.value !== undefined)).toEqual([]);
  await expect(wait('unknown', 30_000)).rejects.toMatchObject({ name: 'WorkflowNotFoundError' });
});
