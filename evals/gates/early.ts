import type { Assistant } from '../assistant.ts';
import type { GateRules } from '../config.ts';
import type { Job } from '../runner.ts';
import { groupBy } from './gate.ts';
import { boundedObjection, limitsOf, type Sides } from './suite.ts';

/** Follows results as they come, and says so once no result still to come could change the verdict. */
export function certainty(
  jobs: Job[],
  candidate: Assistant,
  rules: GateRules,
  overridden: string[],
): (job: Job) => string | undefined {
  const categories = new Map<string, Sides>();
  for (const [name, own] of groupBy(jobs, ({ keyed }) => keyed.golden.category)) {
    const runs = own.length / 2;
    categories.set(name, {
      baseline: { passed: 0, runs, unscored: runs },
      candidate: { passed: 0, runs, unscored: runs },
    });
  }
  const open = new Set(categories.keys());

  return ({ assistant, result }) => {
    const sides = result && categories.get(result.category);
    if (!sides || result.pass === null) return undefined;
    const counts = assistant === candidate ? sides.candidate : sides.baseline;
    counts.unscored--;
    counts.passed += Number(result.pass);

    const limits = limitsOf(rules, result.category);
    const verdict = boundedObjection(sides, limits)?.verdict;
    if (verdict !== 'inconclusive') open.delete(result.category);
    const fails = verdict === 'fail' && (limits.floor !== undefined || !overridden.includes(result.category));
    return fails || open.size === 0 ? 'The verdict was already certain, so the rest was not run.' : undefined;
  };
}
