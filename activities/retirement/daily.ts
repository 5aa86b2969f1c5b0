import type { Database } from '../../store/database.ts';
import { checkModels } from './check-models.ts';
import { remindOfFiles } from './stale-files.ts';

/** Each takes the workflow's time, and returns the lines to show someone who ran the check by hand. */
export type DailyActivities = Record<'checkModels' | 'remindOfFiles', (now: number) => Promise<string[]>>;

export function dailyActivities(db: Database): DailyActivities {
  return {
    checkModels: (now) => checkModels(db, now),
    remindOfFiles: (now) => remindOfFiles(db, now),
  };
}
