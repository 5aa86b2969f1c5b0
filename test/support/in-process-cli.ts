import { tmpdir } from 'node:os';
import { vi } from 'vitest';
import { runCli } from '../../cli/run.ts';
import type { changeover } from './cli.ts';
import { project } from './project.ts';

/**
 * Runs a command as `changeover` does, but in the test's own process, which saves half a second.
 * It changes the working folder and the environment while it runs, so run one command at a time.
 */
export const changeoverInProcess: typeof changeover = async (args, { cwd = tmpdir(), env = {} } = {}) => {
  const outer = { cwd: process.cwd(), env: { ...process.env } };
  let stderr = '';
  const write = vi.spyOn(process.stderr, 'write').mockImplementation((text) => {
    stderr += String(text);
    return true;
  });
  try {
    process.chdir(cwd);
    Object.assign(process.env, env);
    const { stdout, exit } = await runCli(args, '0.0.0');
    return { code: exit, stdout, stderr, json: args.includes('--json') && stdout ? JSON.parse(stdout) : undefined };
  } finally {
    write.mockRestore();
    process.chdir(outer.cwd);
    for (const name of Object.keys(env)) delete process.env[name];
    Object.assign(process.env, outer.env);
  }
};

/** Like `project`, with its commands run in the test's own process. */
export function projectInProcess(config?: object, files?: Record<string, string>, listed?: object) {
  return project(config, files, listed, changeoverInProcess);
}
