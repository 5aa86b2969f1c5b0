import { expect } from 'vitest';
import { changeover, jsonLines } from './cli.ts';
import type { ReceivedRequest, Script } from './provider.ts';
import { CATEGORIES, smallSuite } from './suite.ts';

export const [OLD, NEW] = ['old-2026-06', 'new-2026-10'];

const goldenCases = (each: number) =>
  CATEGORIES.flatMap((category) =>
    Array.from({ length: each }, (_, at) => ({
      id: `${category}-${at}`,
      category,
      input: `Golden question ${at} about ${category}`,
      checks: [{ type: 'not_contains', value: 'WRONG' }],
    })),
  );

/** The small suite with checks in place of a judge, unless it is given rubrics, and 50 cases in each category. */
export function checkedSuite(providerUrl: string, suite: string, rest: object = {}) {
  const config = 'rubrics' in rest ? { suite } : { suite, judge: undefined };
  return smallSuite(providerUrl, config, { cases: goldenCases(50), rubrics: [], ...rest });
}

/** The same suite as a project's files. They are written as JSON, which is valid YAML. */
export function projectFiles(providerUrl: string, suite: string, config: object = {}) {
  return {
    [`evals/${suite}.yaml`]: JSON.stringify({
      suite,
      assistant_model: OLD,
      runs_per_case: 1,
      categories: CATEGORIES,
      gate: { must_pass: { allergens: 90 } },
      ...config,
    }),
    'evals/cases/golden.jsonl': jsonLines(goldenCases(50)),
    'config/models.yaml': JSON.stringify({ providers: { main: { base_url: providerUrl } } }),
  };
}

export type CliRunner = (...args: string[]) => ReturnType<typeof changeover>;

/** Runs commands against a server, with a token. */
export function cliAgainstServer(url: string, token: string, cwd?: string): CliRunner {
  return (...args) => changeover(args, { cwd, env: { CHANGEOVER_URL: url, CHANGEOVER_TOKEN: token, NO_COLOR: '1' } });
}

/** Runs commands in a project, against its local stack. */
export function cliInProject(cwd: string): CliRunner {
  return (...args) => changeover(args, { cwd, env: { NO_COLOR: '1' } });
}

/** Returns the new rollout's id. */
export async function startRollout(user: CliRunner, model: string, ...options: string[]): Promise<string> {
  const started = await user('rollout', 'start', model, ...options, '--json');
  expect(started).toMatchObject({ code: 0, json: { id: expect.any(String) } });
  return started.json.id;
}

export const questionOf = ({ body }: ReceivedRequest) => body.messages.at(-1)?.content ?? '';

/** Answers this many golden questions, and leaves later ones unanswered until `resume` is called. */
export function scriptThatStallsAfter(answers: number) {
  const asked: string[] = [];
  let stalls = true;
  let inFlight: string[] = [];
  const script: Script = (call) => {
    if (!questionOf(call).startsWith('Golden')) return 'OK';
    const count = asked.push(`${call.body.model}: ${questionOf(call)}`);
    return stalls && count > answers ? undefined : 'Right.';
  };
  return {
    script,
    resume() {
      stalls = false;
      inFlight = asked.slice(answers);
    },
    inFlight: () => inFlight.toSorted(),
    repeated: () => asked.filter((one, at) => asked.indexOf(one) < at).sort(),
  };
}
