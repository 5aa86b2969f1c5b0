import { expect, test } from 'vitest';
import { eachInPool } from '../../../util/pool.ts';

const numbers = (count: number) => Array.from({ length: count }, (_, at) => at);

test('many pools let other work in after every few items', async () => {
  let turn = 0;
  let timer = setImmediate(function count() {
    turn++;
    timer = setImmediate(count);
  });
  const turns: number[] = [];
  await Promise.all(numbers(5).map(() => eachInPool(numbers(20), 8, async () => void turns.push(turn))));
  clearImmediate(timer);
  expect(turns).toHaveLength(100);
  for (const one of turns) expect(turns.filter((other) => other === one).length).toBeLessThanOrEqual(16);
});

test('slow work still fills every lane', async () => {
  const waiting: (() => void)[] = [];
  const done = eachInPool(numbers(8), 8, () => new Promise((resolve) => waiting.push(resolve)));
  await expect.poll(() => waiting.length).toBe(8);
  for (const resolve of waiting) resolve();
  await done;
});

test('items that wait for their turn do not start after an error', async () => {
  const started: number[] = [];
  const failing = eachInPool(numbers(200), 100, async (item) => {
    started.push(item);
    if (item === 0) throw new Error('Broken.');
  });
  await expect(failing).rejects.toThrow('Broken.');
  expect(started.length).toBeLessThanOrEqual(16);
});
