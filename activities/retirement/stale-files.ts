import { filesToChange } from '../../project/changes/files-to-change.ts';
import type { Database } from '../../store/database.ts';
import { addNotice } from '../../store/notices/notices.ts';
import { recentRollouts } from '../../store/rollouts/rollouts.ts';
import { loadDeployedReleases, suiteNames } from '../../store/suites/suites.ts';

/** Reminds people to put a switch or a rollback into the project's files. Until they do, CI tests the wrong baseline. */
export async function remindOfFiles(db: Database, now: number): Promise<string[]> {
  const reminders: string[] = [];
  for (const suite of await suiteNames(db)) {
    const { config, inFiles, live } = await loadDeployedReleases(db, suite);
    const changes = filesToChange(config, inFiles, live);
    const moved =
      changes.length > 0 &&
      (await recentRollouts(db, { suite, limit: 100 })).find(
        ({ ending }) => ending === 'switched' || ending === 'rolled_back',
      );
    if (!moved) continue;
    const text = `${suite}: the project's files do not name the live release: ${changes.join(', and ')}. Then run "changeover apply".`;
    await addNotice(db, {
      key: `${suite}:files:${new Date(now).toISOString().slice(0, 10)}`,
      kind: 'reminder',
      suite,
      rolloutId: moved.id,
      text,
    });
    reminders.push(text);
  }
  return reminders;
}
