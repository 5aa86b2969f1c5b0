import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { globSync } from 'tinyglobby';
import { vi } from 'vitest';
import { between, seeded, shuffle } from '../../examples/simulator/random.ts';
import type { Chat } from './customers.ts';
import type { Scene } from './scene.ts';
import { PARTS, type Part } from './stack.ts';

const PATIENCE = { timeout: 60_000, interval: 50 };

/** Kills two or three parts at a time, each part equally often. Returns what the spool held on the way. */
export async function killAtRandom({ seed, stack }: Scene, kills: number, chats: Chat[], onKill: () => void) {
  const random = seeded(`${seed}/kills`);
  const spooled = new Set<string>();
  const spool = () => globSync('spool/*.json', { cwd: join(stack.root, 'gateway'), absolute: true });

  for (let deck: Part[] = []; stack.outages.length < kills; ) {
    if (stack.outages.length > 0) await sleep(between(random, 500, 5000));
    if (deck.length === 0) deck = shuffle(random, PARTS);
    const victims = deck.splice(0, deck.length > 3 ? between(random, 2, 3) : 3);
    for (const part of victims) {
      onKill();
      await stack.kill(part);
      await sleep(between(random, 0, 400));
    }
    const restart = (...parts: Part[]) => stack.start(...parts.filter((part) => victims.includes(part)));

    await restart('gateway');
    // However slow the machine, the gateway has requests to serve while the others are away.
    const since = Date.now();
    await vi.waitUntil(() => chats.slice(-50).filter(({ from }) => from > since).length >= 5, PATIENCE);
    if (victims.includes('postgres')) {
      await vi.waitUntil(() => spool().length > 0, PATIENCE);
      for (const file of spool()) spooled.add(readFileSync(file, 'utf8'));
    }
    await restart('postgres', 'temporal');
    await restart('api', 'worker');
    if (deck.length === 0 && stack.outages.length % 25 === 0) console.log(`${stack.outages.length} kills so far.`);
  }
  return [...spooled];
}
