import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { InputError } from '../../util/errors.ts';

/**
 * A commit of the repository that holds a project. Its methods take and return paths relative to the project's root.
 */
export class Commit {
  readonly id: string;
  readonly #root: string;
  readonly #repositoryRoot: string;

  private constructor(id: string, root: string, repositoryRoot: string) {
    this.id = id;
    this.#root = realpathSync(root);
    this.#repositoryRoot = repositoryRoot;
  }

  static find(root: string, ref: string): Commit | undefined {
    try {
      const id = git(root, ['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]).trim();
      return new Commit(id, root, git(root, ['rev-parse', '--show-toplevel']).trim());
    } catch {
      return undefined;
    }
  }

  static require(root: string, ref: string): Commit {
    const commit = Commit.find(root, ref);
    if (commit) return commit;
    throw new InputError(
      `git finds no revision "${ref}" in ${root}. Check the name, and fetch it: a CI checkout often holds only one commit.`,
    );
  }

  /** The files that differ between this commit and the working tree, including untracked ones. */
  changedFiles(): string[] {
    const tracked = git(this.#repositoryRoot, ['diff', '--name-only', '-z', '--no-renames', this.id, '--']);
    const untracked = git(this.#repositoryRoot, ['ls-files', '-z', '--others', '--exclude-standard']);
    return (tracked + untracked)
      .split('\0')
      .filter(Boolean)
      .map((path) => this.#fromRoot(path));
  }

  /** Each file with the hash of its content. */
  files(): [path: string, blob: string][] {
    const entries = git(this.#repositoryRoot, ['ls-tree', '-r', '-z', this.id]).split('\0').filter(Boolean);
    return entries.map((entry) => [
      this.#fromRoot(entry.slice(entry.indexOf('\t') + 1)),
      entry.slice(0, entry.indexOf('\t')),
    ]);
  }

  /**
   * Calls `read` with the project's root in a temporary copy of the commit. It does not touch the index or run hooks.
   */
  inCheckout<T>(read: (root: string) => T): T {
    const folder = mkdtempSync(join(tmpdir(), 'changeover-base-'));
    const env = { ...process.env, GIT_INDEX_FILE: join(folder, 'index') };
    try {
      git(this.#repositoryRoot, ['read-tree', this.id], env);
      git(this.#repositoryRoot, ['checkout-index', '--all', `--prefix=${join(folder, 'tree')}/`], env);
      return read(join(folder, 'tree', relative(this.#repositoryRoot, this.#root)));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /**
   * When any of these files last changed. Undefined in a shallow clone, where the first commit appears to add every
   * file.
   */
  lastChanged(files: string[]): number | undefined {
    if (git(this.#repositoryRoot, ['rev-parse', '--is-shallow-repository']).trim() === 'true') return undefined;
    return (
      Number(git(this.#root, ['--literal-pathspecs', 'log', '-1', '--format=%ct', this.id, '--', ...files])) * 1000 ||
      undefined
    );
  }

  #fromRoot(path: string): string {
    return relative(this.#root, join(this.#repositoryRoot, path)).replaceAll('\\', '/');
  }
}

function git(cwd: string, args: string[], env = process.env): string {
  return execFileSync('git', args, {
    cwd,
    env,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    maxBuffer: 2 ** 30,
  });
}
