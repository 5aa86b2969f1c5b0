import { setMaxListeners } from 'node:events';
import type { Client } from '@temporalio/client';
import { timeoutSignal } from '../util/timeout.ts';

/**
 * Waits for a workflow's result, and gives undefined if it is still running after `withinMs`.
 * It uses its own timer and no gRPC deadline: when a deadline passes, the server may cancel the call before the client
 * notices, and that error looks like a real failure.
 */
export async function awaitResult<T>(
  client: Client,
  workflowId: string,
  withinMs: number,
  stop: AbortSignal,
): Promise<{ result: T } | undefined> {
  const timeout = timeoutSignal(withinMs);
  const signal = AbortSignal.any([stop, timeout]);
  // The client adds a listener at each poll and never removes it.
  setMaxListeners(0, signal);
  try {
    return {
      result: (await client.withAbortSignal(signal, () => client.workflow.getHandle(workflowId).result())) as T,
    };
  } catch (error) {
    if (timeout.aborted) return undefined;
    throw error;
  }
}
