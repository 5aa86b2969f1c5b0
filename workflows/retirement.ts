import { condition, continueAsNew, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { CHANGED_SIGNAL } from '../temporal-config/names.ts';
import { control } from './activities.ts';

/** A retirement date may be years away, so a long wait is made of several timers. */
const LONGEST_WAIT_MS = 365 * 86_400_000;

/** Reminds people of one model's retirement. It ends after the last reminder, or when the model has no use or no date. */
export async function retirement(modelId: string): Promise<void> {
  let changed = false;
  setHandler(defineSignal(CHANGED_SIGNAL), () => {
    changed = true;
  });

  while (!workflowInfo().continueAsNewSuggested) {
    changed = false;
    const nextAt = await control.remind(modelId, Date.now());
    if (nextAt) {
      const summary = `Wait for the reminder of ${new Date(nextAt).toISOString().slice(0, 10)}`;
      await condition(() => changed, Math.min(Math.max(1, nextAt - Date.now()), LONGEST_WAIT_MS), { summary });
    } else if (!changed) return;
  }
  await continueAsNew<typeof retirement>(modelId);
}
