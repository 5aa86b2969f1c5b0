import { fileURLToPath } from 'node:url';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { OpenState, Step } from '../../evals/rollout.ts';
import * as workflows from '../../workflows/index.ts';
import { fixtures, type HistoryHead, RECORD } from './fixtures.ts';

Runtime.install({ logger: new DefaultLogger('ERROR') });

const saved = fixtures('histories/*.jsonl').map(({ name, lines: [head, ...rest] }) => ({
  name,
  ...(JSON.parse(head) as HistoryHead),
  events: historyFromJSON({ events: rest.map((line) => JSON.parse(line)) }).events ?? [],
}));

test('every workflow has a saved history', () => {
  const types = saved.map(({ events }) => events[0].workflowExecutionStartedEventAttributes?.workflowType?.name);
  const missing = Object.keys(workflows).filter((type) => !types.includes(type));
  expect(missing, `Add it to test/upgrades/record/histories.record.ts, and run: ${RECORD}`).toEqual([]);
});

test('a rollout is saved at each step, in each state', () => {
  const places = Step.options.flatMap((step) => OpenState.options.map((state) => `${step} ${state}`));
  const paused = saved.flatMap(({ pauses }) => Object.keys(pauses));
  expect([...places, 'switch switched'].filter((place) => !paused.includes(place))).toEqual([]);
});

test('this worker can take over each saved workflow, wherever it was paused', async () => {
  const replays = saved.flatMap(({ name, workflowId, pauses, events }) =>
    Object.entries({ ...pauses, 'its end': events.length }).map(([place, length]) => ({
      what: `${name} at ${place}`,
      workflowId,
      history: { events: events.slice(0, length) },
    })),
  );
  const codePath = fileURLToPath(new URL('../../dist/worker/workflows.bundle.js', import.meta.url));
  const outcomes: string[] = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { codePath } }, replays))
    outcomes.push(`${replays[outcomes.length].what}: ${error?.message ?? 'replays'}`);
  expect(outcomes, 'Put the change behind patched(), as docs/upgrades.md shows').toEqual(
    replays.map(({ what }) => `${what}: replays`),
  );
});
