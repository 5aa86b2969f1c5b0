import { sleep, workflowInfo } from '@temporalio/workflow';
import { control } from './activities.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/**
 * Repeats `work` each minute for an hour, which keeps a history short. The Schedule then starts the next workflow.
 * It returns early if someone pauses the Schedule, which Temporal itself applies only to workflows that have not started.
 */
export async function eachMinute(work: () => Promise<void>): Promise<void> {
  const until = Date.now() + HOUR_MS;
  while (Date.now() < until && !workflowInfo().continueAsNewSuggested) {
    await sleep(MINUTE_MS - (Date.now() % MINUTE_MS), { summary: 'Wait for the next minute' });
    if (await control.routinesPaused()) return;
    await work();
  }
}
