import { posix } from 'node:path';
import { Commit } from '../../project/git/commit.ts';
import type { SuiteConfig } from '../../project/schema/config.ts';
import { formatList } from '../../util/wording.ts';

/** Several revisions are tried, because an edit may be uncommitted, or committed on a branch. */
const USUAL_BASES = ['HEAD', 'origin/HEAD', 'main', 'master'];

/**
 * `--candidate` gives both models today's prompts and tools. These notes warn someone who edited them that the edit was
 * not tested.
 */
export function editedFileNotes(root: string, { prompt, prompts = {}, tools }: SuiteConfig): string[] {
  const files = [prompt, ...Object.values(prompts), tools].flatMap((file) => (file ? posix.normalize(file) : []));
  if (files.length === 0) return [];
  if (!Commit.find(root, 'HEAD'))
    return [
      `Both models were given today's ${formatList(files)}, so an edit there is not tested. To gate one, keep the project in git and use --base.`,
    ];
  for (const ref of USUAL_BASES) {
    const changed = Commit.find(root, ref)?.changedFiles() ?? [];
    const edited = files.filter((file) => changed.includes(file));
    if (edited.length > 0)
      return [
        `The baseline was given the edited ${formatList(edited)} too, so only the model is compared. To gate the edit, set assistant_model to the model that you want and use --base ${ref}.`,
      ];
  }
  return [];
}
