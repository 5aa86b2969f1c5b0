import { Commit } from '../../project/git/commit.ts';
import { appFileMatcher } from '../../project/git/triggers.ts';
import type { SuiteConfig } from '../../project/schema/config.ts';
import type { Release } from '../../providers/release.ts';
import { contentHash } from '../../util/hash.ts';
import { type Assistant, assistantId } from '../suite/assistant.ts';
import type { Ledger } from '../suite/ledger.ts';

// A target's stored answers are keyed by the revision that it reports. The ledger also records which revision each
// version of the app's files reported, so that `gate --base` can find the base's answers when that app is not running.

type StoredTarget = Pick<Assistant, 'id' | 'target'>;

const SCOPE = 'targets';

/** Does nothing if the app's files have uncommitted changes, since no commit could then be matched with the target. */
export async function rememberTarget(
  ledger: Ledger,
  root: string,
  config: SuiteConfig,
  { id, target, release }: Assistant,
): Promise<void> {
  const head = target && Commit.find(root, 'HEAD');
  if (!head || head.changedFiles().some(appFileMatcher(root, [config]))) return;
  const key = appKey(head, root, config, release);
  const stored = await storedTargets(ledger, key);
  if (stored.at(-1)?.id !== id) await ledger.put<StoredTarget>(SCOPE, `${key}.${stored.length}`, { id, target });
}

/** The target that last ran with the app's files as they are at this commit. */
export async function recallTarget(
  ledger: Ledger,
  commit: Commit,
  root: string,
  config: SuiteConfig,
  release: Release,
): Promise<StoredTarget | undefined> {
  return (await storedTargets(ledger, appKey(commit, root, config, release))).at(-1);
}

/** Oldest first. There can be several, because the same files may report a new revision after an index is rebuilt. */
async function storedTargets(ledger: Ledger, key: string, earlier: StoredTarget[] = []): Promise<StoredTarget[]> {
  const next = await ledger.get<StoredTarget>(SCOPE, `${key}.${earlier.length}`);
  return next ? storedTargets(ledger, key, [...earlier, next]) : earlier;
}

/** Hashes the app's files and not the commit's id, so that a commit which changes only the docs has the same key. */
function appKey(commit: Commit, root: string, config: SuiteConfig, release: Release): string {
  const isAppFile = appFileMatcher(root, [config]);
  return contentHash([config.suite, assistantId(release, config), commit.files().filter(([path]) => isAppFile(path))]);
}
