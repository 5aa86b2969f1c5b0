import type { DailyActivities } from '../activities/retirement/daily.ts';
import { daily } from './activities.ts';

export const DAILY_ACTIVITIES: (keyof DailyActivities)[] = ['checkModels', 'remindOfFiles'];

/** The daily check of models and files. It runs on a Schedule, and when someone asks. */
export async function dailyCheck(): Promise<string[]> {
  const runs = DAILY_ACTIVITIES.map((name) => daily[name](Date.now()));
  // One that fails must not cut the others short.
  await Promise.allSettled(runs);
  return (await Promise.all(runs)).flat();
}
