import { afterAll, beforeAll, expect, test } from 'vitest';
import { statusLines } from '../../../cli/render/rollout.ts';
import { saveCanaryTraffic, startCanary, verdictOf } from '../../support/canary.ts';
import { startWorld, type World } from '../../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const price = { input: 2, output: 8, cached_input: 0.2, cache_write: 2.5 };
const WARM = { input: 10_000, output: 100, cachedInput: 9000 };
const COLD = { input: 10_000, output: 100, cacheWrite: 9000 };

test('an equal model whose cache is colder passes, and the report gives its bill and its prices', async () => {
  const listed = { 'old-2026-06': { price }, 'new-2026-10': { price } };
  const story = await startCanary(world, { rule_out: { final: 25 } }, { listed, request: { percent: 20 } });
  await saveCanaryTraffic(world, story, { baseline: () => ({ usage: WARM }) }, { each: 80 });
  await saveCanaryTraffic(world, story, { candidate: (n) => ({ usage: n % 2 ? WARM : COLD }) }, { each: 20 });
  await story.advance('169h');
  const { view } = await verdictOf(story);
  expect(view.gates.canary).toMatchObject({
    verdict: 'pass',
    findings: [],
    figures: {
      delivery: {
        baseline: { costUsd: { mean: expect.closeTo(0.0046, 6) } },
        candidate: { costUsd: { mean: expect.closeTo((0.0046 + 0.0253) / 2, 6) } },
      },
    },
  });
  const text = statusLines(view, Date.now()).join('\n');
  expect(text).toMatch(/The candidate's cache is colder.* 45% .* 90%.* As billed, the change is \+225/);
  expect(text).toMatch(/new-2026-10: \$2 input, \$0\.20 cached input, \$2\.50 cache write, \$8 output.*models\.yaml/);
});
