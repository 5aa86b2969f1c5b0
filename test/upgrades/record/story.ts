import { mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import type { Step } from '../../../evals/gates/step.ts';
import type { StateName } from '../../../rollout/state.ts';
import { chats, daysAgo } from '../../support/online.ts';
import { fail } from '../../support/provider.ts';
import { CATEGORIES } from '../../support/suite.ts';
import { startStory, type World } from '../../support/world.ts';
import { FIXTURES, VERSION } from '../fixtures.ts';

export const PATIENCE = { timeout: 60_000, interval: 50 };

/** Short real durations, and gates that a few conversations can pass. Traffic is kept for a century. */
export function quick({ canary = {}, approvals = {} } = {}) {
  return {
    rollout: {
      shadow: { duration: '1500ms', lookback: '1h', min_conversations: 14 },
      canary: { min: '1s', max: '1h', check_every: '2s', rule_out: { early: 60, final: 60 }, ...canary },
      approvals,
    },
    traffic: { settle: '0s', retention: '36500d' },
  };
}

export type QuickStory = Awaited<ReturnType<typeof quickStory>>;

export async function quickStory(world: World, setting: Parameters<typeof startStory>[1]) {
  const story = await startStory(world, setting);
  const { script } = story.provider;
  // The daily check asks for the list of models.
  story.provider.script = (call, response) => (call.body ? script(call, response) : fail(response, 404));
  let batches = 0;

  /** Eight conversations of each category that `model` has just answered. */
  const send = (model: string, wrong = false) => {
    const options = { prefix: `batch${++batches}-`, wrong: () => wrong };
    const all = CATEGORIES.flatMap((category) => chats(daysAgo(0), category, 8, options));
    return world.as('shop').sendTraffic(
      all.map((one) => ({ ...one, model, at: Date.now() })),
      story.suite,
    );
  };
  const decideAt = async (step: Step, state: StateName, kind: 'approve' | 'extend' | 'override' = 'approve') => {
    const { gates } = await story.reaches(step, state);
    const decision = await story.decide('ana', kind, { step, evidence: gates[step]?.evidence });
    expect(decision).not.toMatchObject({ outcome: 'refused' });
  };
  const canaryIsLive = () => vi.waitUntil(async () => (await story.route()).canary, PATIENCE);

  return {
    ...story,
    send,
    decideAt,
    canaryIsLive,
    async intoCanary() {
      await send('old-2026-06');
      await decideAt('suite', 'awaiting_approval');
      await decideAt('shadow', 'awaiting_approval');
      await canaryIsLive();
    },
    /** A canary with a long gap in its traffic does not pass, so more comes until there is a verdict. */
    async feedCanary({ wrong = false, during = 'running' } = {}) {
      while ((await story.status()).state === during) {
        await Promise.all([send('old-2026-06'), send('new-2026-10', wrong)]);
        await sleep(3000);
      }
    },
  };
}

export function save(name: string, lines: string[]) {
  const text = `${lines.join('\n')}\n`;
  for (const local of [process.cwd(), `@${hostname()}`])
    expect(text.includes(local), `${name} holds ${local}`).toBe(false);
  const file = join(FIXTURES, VERSION, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
