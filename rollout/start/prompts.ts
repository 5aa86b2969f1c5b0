import { type PreflightTraffic, unfillablePromptProblem } from '../../evals/shadow/preflight.ts';
import { coverageWarnings, suiteCoverage } from '../../evals/suite/coverage.ts';
import { outlineOf } from '../../evals/suite/outline.ts';
import { didYouMean } from '../../project/files/problems.ts';
import { type Suite, suitePrompts } from '../../project/schema/suite.ts';
import { findPromptInconsistencies } from '../../project/validate/prompts.ts';
import { MAIN_PROMPT, promptsOf, promptTitle } from '../../providers/prompts.ts';
import type { Prompt, Release } from '../../providers/release.ts';

/** Why the prompts in a start request, which are `given` by name, do not fit the suite. */
export function unknownPromptRefusal(
  suite: Suite,
  baseline: Release,
  given: Record<string, string>,
): string | undefined {
  const names = [...new Set([...promptsOf(baseline), ...suitePrompts(suite)].map(({ name }) => name))];
  for (const name of Object.keys(given).filter((one) => !names.includes(one))) {
    if (name !== MAIN_PROMPT)
      return `The suite has no prompt called "${name}".${didYouMean(name, names) || ' Add it under prompts, and apply.'}`;
    if (names.length > 0) return `Say which prompt this is, as --prompt NAME=FILE: one of ${names.join(', ')}.`;
  }
  return undefined;
}

/** The baseline's prompts, with each one that is `given` replacing the one of its name. An empty one removes it. */
export function candidatePrompts(baseline: Release, given: Record<string, string>): Prompt[] {
  const templates = {
    ...Object.fromEntries(promptsOf(baseline).map(({ name, template }) => [name, template])),
    ...given,
  };
  return Object.entries(templates).flatMap(([name, template]) => (template ? { name, template } : []));
}

/** An unfilled template is never sent, so a variable with no value would leave the candidate untested. */
export function unfillableRefusal(
  suite: Suite,
  baseline: Release,
  candidate: Release,
  traffic: PreflightTraffic,
): string | undefined {
  const [problem] = findPromptInconsistencies(suite, promptsTested(suite, candidate), traffic.known);
  if (problem) {
    const [part, which, name = MAIN_PROMPT] = problem.path;
    const subject =
      part === 'cases' ? 'A golden case' : `The ${promptTitle(which === 'prompts' ? String(name) : MAIN_PROMPT)}`;
    return `${subject} ${problem.message}`;
  }
  return unfillablePromptProblem(baseline, candidate, traffic);
}

/**
 * Warns of prompts, tools and parameters that traffic uses and no golden case does. A suite with a target gets no
 * warning, because the target builds its own requests.
 */
export function untestedWarnings(
  suite: Suite,
  candidate: Release,
  { conversations, known }: PreflightTraffic,
): string[] {
  if (suite.config.target) return [];
  const outline = outlineOf({ ...suite, tools: candidate.tools }, promptsTested(suite, candidate));
  // What the bridge lacks for other models does not concern this rollout.
  return coverageWarnings(suiteCoverage({ ...outline, bridged: [] }, conversations, known));
}

/** The candidate's prompts, and any prompt of the suite's files that the candidate lacks. */
function promptsTested(suite: Suite, candidate: Release): Prompt[] {
  const own = promptsOf(candidate);
  return [...own, ...suitePrompts(suite).filter(({ name }) => !own.some((prompt) => prompt.name === name))];
}
