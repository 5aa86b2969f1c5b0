import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

interface LaunchOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  detached?: boolean;
  /** The entry file of another build, to run in place of this one. */
  main?: string;
}

/** Starts the built command. */
export function launch(args: string[], { cwd = tmpdir(), env, detached, main = MAIN }: LaunchOptions = {}) {
  const child = spawn(process.execPath, [main, ...args], {
    cwd,
    env: { ...process.env, ...env },
    detached,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (bytes) => (output.stdout += bytes));
  child.stderr.on('data', (bytes) => (output.stderr += bytes));
  const ended = once(child, 'close').then(([code]) => ({
    code: code as number | null,
    ...output,
    json: args.includes('--json') && output.stdout ? JSON.parse(output.stdout) : undefined,
  }));
  return { child, output, ended };
}

/** Runs the built command to its end. */
export function changeover(args: string[], options?: LaunchOptions) {
  return launch(args, options).ended;
}

export function jsonLines(rows: object[]) {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}

export function writeFiles(root: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

/** A folder with these files, which lasts as long as the test. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const root = mkdtempSync(join(tmpdir(), 'changeover-project-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  return writeFiles(root, files);
}
