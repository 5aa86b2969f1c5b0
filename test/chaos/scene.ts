import { setTimeout as sleep } from 'node:timers/promises';
import type { Client as Temporal } from '@temporalio/client';
import { ApiClient } from '../../cli/api-client.ts';
import { errorMessage } from '../../util/errors.ts';
import type { Stack } from './stack.ts';

/** What the customers, the people and the killer share. */
export interface Scene {
  seed: string;
  stack: Stack;
  temporal: Temporal;
  tokens: Record<string, string>;
  /** Once it is set, nobody begins anything new. */
  killsDone: boolean;
  /** Ends every wait. */
  over: AbortSignal;
}

/** Tries until there is an answer, as someone would whose server keeps going away. */
export async function patiently<T>({ over }: Scene, work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (over.aborted) throw new Error(`Gave up on: ${errorMessage(error)}`, { cause: error });
      await sleep(200);
    }
  }
}

export function urlOf({ stack }: Scene, part: 'api' | 'gateway') {
  const url = stack.urls[part];
  if (!url) throw new Error(`The ${part} is down.`);
  return url;
}

export function ask<T>(scene: Scene, name: string, request: (client: ApiClient) => Promise<T>) {
  return patiently(scene, async () => request(new ApiClient({ url: urlOf(scene, 'api'), token: scene.tokens[name] })));
}
