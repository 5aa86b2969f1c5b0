import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { CanaryPercent, ModelName, Name } from '../evals/config.ts';
import { UNCALIBRATED } from '../evals/contest.ts';
import { floorOf } from '../evals/gates/gate.ts';
import { requirePinned, selfPreference } from '../evals/pins.ts';
import { planOf } from '../evals/plan.ts';
import { suggest } from '../evals/project/problems.ts';
import { words } from '../evals/rollout.ts';
import { assistantRelease, judgeRelease, rubricFor, type Suite } from '../evals/suite.ts';
import type { Database } from '../store/database.ts';
import { findRollout, type Rollout, recentRollouts, startRollout } from '../store/rollouts.ts';
import { appliedVersion, type SuiteVersion, suiteNames } from '../store/suites.ts';
import { endpoint, HttpError } from './endpoint.ts';
import { examplesOf } from './examples.ts';
import { reportOf, viewOf, viewsOf } from './view.ts';

export interface Started {
  id: string;
  warnings: string[];
}

export async function requireRollout(db: Database, id: string): Promise<Rollout> {
  const rollout = id.includes('\0') ? undefined : await findRollout(db, id);
  if (!rollout) throw new HttpError(404, `There is no rollout "${id}". "changeover rollout list" shows them.`);
  return rollout;
}

export const rolloutEndpoints = [
  endpoint(
    {
      method: 'post',
      path: '/api/rollouts',
      summary: "Start a rollout of a model, with the baseline's prompt and tools",
      action: 'start',
      input: z.strictObject({
        model: ModelName,
        suite: Name.optional(),
        percent: CanaryPercent.optional(),
        acceptUncalibrated: words(2000).optional(),
      }),
    },
    async ({ db, caller, dispatch }, { model, suite: name, percent, acceptUncalibrated }) => {
      const { id: versionId, suite } = await requireSuite(db, name);
      const { judge } = suite.config;
      const warnings = [
        ...requirePinned(suite, [model, judge?.model]),
        ...selfPreference(judge?.model, [model]),
        ...warningsAbout(suite),
      ];
      const uncalibrated = suite.rubrics.length > 0 && !judge?.calibration;
      if (uncalibrated && !acceptUncalibrated) {
        throw new HttpError(
          409,
          `${UNCALIBRATED} Add judge.calibration to the suite, or start with --accept-uncalibrated "why that will do".`,
        );
      }
      const id = `${suite.config.suite}-${randomBytes(4).toString('hex')}`;
      const refusal = await startRollout(db, {
        suite: suite.config.suite,
        versionId,
        plan: planOf(id, caller.name, suite.config),
        percent: percent ?? suite.config.rollout.canary.percent,
        uncalibratedBecause: uncalibrated ? acceptUncalibrated : undefined,
        judge: judgeRelease(suite),
        candidateFor: (baseline) => assistantRelease(suite, model, baseline),
      });
      if (refusal) throw new HttpError(409, refusal);
      dispatch();
      return { status: 201, body: { id, warnings } satisfies Started };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/rollouts',
      summary: 'List rollouts, newest first',
      action: 'read',
      input: z.object({ suite: Name.optional(), limit: z.coerce.number().int().min(1).max(1000).default(100) }),
    },
    async ({ db }, filter) => ({ body: await viewsOf(db, await recentRollouts(db, filter)) }),
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/rollouts/:id',
      summary: 'Where a rollout is, and who must do what next',
      action: 'read',
      input: z.object({}),
    },
    async ({ db, id }) => ({ body: await viewOf(db, await requireRollout(db, id)) }),
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/rollouts/:id/report',
      summary: "A rollout's whole record: its releases, its rules and every verdict",
      action: 'read',
      input: z.object({}),
    },
    async ({ db, id }) => ({ body: await reportOf(db, await requireRollout(db, id)) }),
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/rollouts/:id/examples',
      summary: "The golden cases that the candidate failed, with its answers and the judge's reasons. None is held out",
      action: 'read',
      input: z.object({}),
    },
    async ({ db, id }) => ({ body: await examplesOf(db, await requireRollout(db, id)) }),
  ),
];

async function requireSuite(db: Database, name: string | undefined): Promise<SuiteVersion> {
  const names = await suiteNames(db);
  const version = await appliedVersion(db, name ?? (names.length === 1 ? (names[0] ?? '') : ''));
  if (version) return version;
  if (names.length === 0)
    throw new HttpError(404, 'The server has no suite yet. Run "changeover apply" in your project.');
  const known = ` The server has ${names.join(', ')}.`;
  throw name
    ? new HttpError(404, `No suite is called "${name}".${suggest(name, names) || known}`)
    : new HttpError(400, `Name the suite with --suite.${known}`);
}

/** What will hold the rollout up days from now, said while it is cheap to put right. */
function warningsAbout(suite: Suite): string[] {
  const { categories, gate, judge } = suite.config;
  const ungraded = categories.filter((category) => !rubricFor(suite, category));
  const remedy = ungraded.some((category) => floorOf(gate, category) !== undefined)
    ? 'Nobody can override that, so this rollout cannot reach the switch'
    : 'That will take an override';
  return [
    ...(judge ? [] : ['The suite has no judge, so the shadow can compare only answers that are identical.']),
    ...(ungraded.length > 0
      ? [`The canary cannot pass ${ungraded.join(', ')}, for want of a rubric to judge live answers by. ${remedy}.`]
      : []),
  ];
}
