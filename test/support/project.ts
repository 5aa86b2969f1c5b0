import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { changeover, folderWith, jsonLines, writeFiles } from './cli.ts';
import { type Script, scriptedProvider, wordJudge } from './provider.ts';
import { CATEGORIES } from './suite.ts';

export const [OLD, NEW, JUDGE] = ['old-2026-06', 'new-2026-10', 'judge-2026-06'];

export function casesIn(category: string, count: number, from = 0) {
  return Array.from({ length: count }, (_, at) => ({
    id: `${category}-${from + at}`,
    category,
    input: `Secret question ${from + at} about ${category}`,
  }));
}

export const CASES = CATEGORIES.flatMap((category) => casesIn(category, 10));

/** The suite's file. It is written as JSON, which is valid YAML. */
export function suiteFile(config: object = {}) {
  const usual = {
    suite: 'shop',
    assistant_model: OLD,
    judge: { model: JUDGE },
    runs_per_case: 1,
    held_out_share: 0,
    categories: CATEGORIES,
    gate: { must_pass: { allergens: 90 } },
    prompt: 'prompts/system.md',
    triggers: ['prompts/**', 'retrieval/**', 'evals/**', 'config/models.yaml'],
  };
  return { 'evals/shop.yaml': JSON.stringify({ ...usual, ...config }) };
}

/** Answers WRONG when the prompt and the question, read together, match. */
export function wrongOn(pattern: RegExp): Script {
  return ({ body }) => (pattern.test(body.messages.map(({ content }) => content).join(' ')) ? 'WRONG.' : 'Right.');
}

export function git(root: string, ...args: string[]) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  return execFileSync('git', [...identity, ...args], { cwd: root, encoding: 'utf8', stdio: 'pipe' });
}

export function commitAll(root: string) {
  if (!existsSync(join(root, '.git'))) git(root, 'init', '-q');
  git(root, 'add', '-A');
  git(root, 'commit', '-qm', 'Change');
}

/** A user's project in a folder, with a provider whose models a test can script one by one. */
export async function project(
  config: object = {},
  files: Record<string, string> = {},
  listed: object = {},
  cli = changeover,
) {
  const models: Record<string, Script> = { [OLD]: () => 'Right.', [NEW]: () => 'Right.', [JUDGE]: wordJudge };
  const provider = await scriptedProvider((call, response) => models[call.body.model](call, response));
  onTestFinished(provider.close);
  const root = folderWith({
    ...suiteFile(config),
    'config/models.yaml': JSON.stringify({ providers: { main: { base_url: provider.url } }, models: listed }),
    'prompts/system.md': 'You help shoppers.',
    'evals/cases/all.jsonl': jsonLines(CASES),
    ...Object.fromEntries(
      CATEGORIES.map((category) => [`evals/rubrics/${category}.md`, 'CORRECT: the answer is right.']),
    ),
    ...files,
  });
  return {
    root,
    provider,
    models,
    write: (more: Record<string, string>) => writeFiles(root, more),
    read: (path: string) => readFileSync(join(root, path), 'utf8'),
    /** Runs a command, and counts the calls that it made to each model. */
    async run(args: string, env: NodeJS.ProcessEnv = {}) {
      provider.calls.length = 0;
      const ended = await cli(args.match(/"[^"]*"|\S+/g)?.map((arg) => arg.replaceAll('"', '')) ?? [], {
        cwd: root,
        env,
      });
      return {
        ...ended,
        calls: {
          old: provider.callsTo(OLD).length,
          new: provider.callsTo(NEW).length,
          judge: provider.callsTo(JUDGE).length,
        },
      };
    },
  };
}

/** A calibration set on which `wordJudge` gives exactly this confusion table. */
export function calibrationSet({ bothPass = 0, bothFail = 0, missedFailures = 0, falseFailures = 0 }) {
  const kinds = [
    [bothPass, 'Right.', 'pass'],
    [bothFail, 'WRONG.', 'fail'],
    [missedFailures, 'Right.', 'fail'],
    [falseFailures, 'WRONG.', 'pass'],
  ] as const;
  const rows = kinds.flatMap(([count, answer, label]) =>
    Array.from({ length: count }, () => ({ answer, label, source: 'synthetic' })),
  );
  return {
    'evals/calibration.jsonl': jsonLines(
      rows.map((row, at) => ({ id: `row-${at}`, category: CATEGORIES[at % 2], input: `Question ${at}`, ...row })),
    ),
  };
}

export const CALIBRATED = { judge: { model: JUDGE, calibration: { set: 'evals/calibration.jsonl' } } };
