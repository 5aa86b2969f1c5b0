import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { CanaryPercent, ModelName, Name, Tool } from '../evals/config.ts';
import { UNCALIBRATED } from '../evals/contest.ts';
import { floorOf } from '../evals/gates/gate.ts';
import { requirePinned, selfPreference } from '../evals/pins.ts';
import { planOf } from '../evals/plan.ts';
import { unreached } from '../evals/reach.ts';
import { words } from '../evals/rollout.ts';
import { assistantRelease, judgeRelease, rubricFor, type Suite } from '../evals/suite.ts';
import type { Release } from '../models/release.ts';
import { startRollout } from '../store/rollouts.ts';
import { appliedVersion, type SuiteVersion, suiteNames } from '../store/suites.ts';
import { reachSince } from '../store/traffic.ts';
import { endpoint, HttpError } from './endpoint.ts';
import { chooseSuite } from './suites.ts';

const WEEK_MS = 7 * 86_400_000;

const StartRequest = z.strictObject({
  suite: Name.optional(),
  model: ModelName.optional(),
  prompt: z.string().optional(),
  tools: z.array(Tool).optional(),
  percent: CanaryPercent.optional(),
  acceptUncalibrated: words(2000).optional(),
});
export type StartRequest = z.input<typeof StartRequest>;

export interface Started {
  id: string;
  warnings: string[];
}

export const startEndpoint = endpoint(
  {
    method: 'post',
    path: '/api/rollouts',
    summary: "Start a rollout of a model, a prompt or tools. What is not given stays the baseline's",
    action: 'start',
    input: StartRequest,
  },
  async ({ db, caller, dispatch }, { model, prompt, tools, percent, acceptUncalibrated, ...named }) => {
    const name = chooseSuite(await suiteNames(db), named.suite);
    const { id: versionId, suite } = (await appliedVersion(db, name)) as SuiteVersion;
    const { judge } = suite.config;
    const warnings = [...requirePinned(suite, [model, judge?.model]), ...warningsAbout(suite)];
    const uncalibrated = suite.rubrics.length > 0 && !judge?.calibration;
    if (uncalibrated && !acceptUncalibrated) {
      throw new HttpError(
        409,
        `${UNCALIBRATED} Add judge.calibration to the suite, or start with --accept-uncalibrated "why that will do".`,
      );
    }

    const reach = await reachSince(db, name, new Date(Date.now() - WEEK_MS));
    const candidateFor = (baseline: Release): Release => {
      const candidate = assistantRelease(suite, model ?? baseline.model, {
        prompt: prompt ?? baseline.prompt,
        tools: tools ?? baseline.tools,
      });
      warnings.push(...selfPreference(judge?.model, [candidate.model]), ...unreached(baseline, candidate, reach));
      return candidate;
    };
    const id = `${name}-${randomBytes(4).toString('hex')}`;
    const refusal = await startRollout(db, {
      suite: name,
      versionId,
      plan: planOf(id, caller.name, suite.config),
      percent: percent ?? suite.config.rollout.canary.percent,
      uncalibratedBecause: uncalibrated ? acceptUncalibrated : undefined,
      judge: judgeRelease(suite),
      candidateFor,
    });
    if (refusal) throw new HttpError(409, refusal);
    dispatch();
    return { status: 201, body: { id, warnings } satisfies Started };
  },
);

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
