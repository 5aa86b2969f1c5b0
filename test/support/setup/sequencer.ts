import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The files that take longest, longest first. */
const SLOWEST = [
  'cli/demo',
  'apps/pipelines',
  'cli/processes',
  'upgrades/live',
  'workflows/endings',
  'workflows/canary-accounting',
  'deploy/processes',
  'apps/agent-app',
  'apps/shapes',
  'workflows/canary',
  'cli/up',
  'stack/servers',
];

function rankOf({ moduleId }: TestSpecification) {
  const rank = SLOWEST.findIndex((name) => moduleId.endsWith(`/${name}.test.ts`));
  return rank < 0 ? SLOWEST.length : rank;
}

/** With no earlier run to go by, vitest starts the largest files first, and a small slow one ends up running alone. */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}
