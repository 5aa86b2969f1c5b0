import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Forecast } from '../evals/canary/forecast.ts';
import { CanaryPercent, Duration, ModelName, milliseconds, Name, Tool } from '../evals/config.ts';
import { UNCALIBRATED } from '../evals/contest.ts';
import { DAY_MS } from '../evals/days.ts';
import { floorOf } from '../evals/gates/gate.ts';
import { requirePinned, selfPreference } from '../evals/pins.ts';
import { planOf, rolloutLength } from '../evals/plan.ts';
import { words } from '../evals/rollout.ts';
import { unreached } from '../evals/shadow/outlook.ts';
import { requirePrices } from '../evals/spending.ts';
import { assistantRelease, judgeRelease, rubricFor, type Suite } from '../evals/suite.ts';
import type { Fate } from '../models/availability.ts';
import type { Release } from '../models/release.ts';
import { MAIN_PROMPT, promptsOf } from '../providers/prompts.ts';
import { redactReason } from '../runtime/reasons.ts';
import { withdrawn } from '../runtime/withdrawn.ts';
import { fateOf } from '../store/fates.ts';
import { addNotice } from '../store/notices.ts';
import { startRollout } from '../store/rollouts.ts';
import { appliedVersion, deployedOf, type SuiteVersion, suiteNames } from '../store/suites.ts';
import { endpoint, HttpError } from './endpoint.ts';
import { forecastFor } from './forecast.ts';
import { type Preview, previewOf } from './preview.ts';
import { promptsAfter, requireFillable, untested } from './start-prompts.ts';
import { chooseSuite } from './suites.ts';
import { recentTraffic } from './traffic/coverage.ts';

const EMERGENCY =
  "This is an emergency: the suite runs against the baseline's stored results, and two people's approval moves all traffic, with no shadow, canary or way back.";

const StartRequest = z.strictObject({
  suite: Name.optional(),
  model: ModelName.optional(),
  prompt: z.string().optional(),
  /** For a suite with several, by name. */
  prompts: z.record(Name, z.string().trim().min(1)).optional(),
  tools: z.array(Tool).optional(),
  percent: CanaryPercent.optional(),
  /** A longer canary than the suite's own. */
  max: Duration.optional(),
  acceptUncalibrated: words(2000).optional(),
  /** Gives the warnings and the forecast, and starts nothing. */
  dryRun: z.boolean().optional(),
  /** With a dry run: also sends the candidate a trial request, and estimates each step. */
  preview: z.boolean().optional(),
});
export type StartRequest = z.input<typeof StartRequest>;

export interface Started {
  /** Null in a dry run. */
  id: string | null;
  emergency: boolean;
  warnings: string[];
  forecast: Forecast | null;
  preview?: Preview;
}

export const startEndpoint = endpoint(
  {
    method: 'post',
    path: '/api/rollouts',
    summary: "Start a rollout of a model, a prompt or tools. What is not given stays the baseline's",
    action: 'start',
    input: StartRequest,
  },
  async (
    { db, caller, dispatch },
    { model, prompt, prompts, tools, percent, max, acceptUncalibrated, dryRun, preview, ...named },
  ) => {
    const name = chooseSuite(await suiteNames(db), named.suite);
    const { id: versionId, suite } = (await appliedVersion(db, name)) as SuiteVersion;
    const { judge } = suite.config;
    const pins = requirePinned(suite, [model, judge?.model]);
    const uncalibrated = suite.rubrics.length > 0 && !judge?.calibration;
    if (uncalibrated && !acceptUncalibrated && !dryRun) {
      throw new HttpError(
        409,
        `${UNCALIBRATED} Add judge.calibration to the suite, or start with --accept-uncalibrated "why that will do".`,
      );
    }

    const { live: baseline } = await deployedOf(db, name);
    const candidate = assistantRelease(suite, model ?? baseline.model, {
      prompts: promptsAfter(suite, baseline, { ...(prompt !== undefined && { [MAIN_PROMPT]: prompt }), ...prompts }),
      tools: tools ?? baseline.tools,
    });
    const traffic = await recentTraffic(db, name, promptsOf(candidate));
    requireFillable(suite, baseline, candidate, traffic);
    const { canary } = suite.config.rollout;
    const setting = { percent: percent ?? canary.percent, max: milliseconds(max ?? canary.max) };
    if (setting.max < milliseconds(canary.max))
      throw new HttpError(400, `--max can only lengthen the canary, which is ${canary.max}.`);

    const gone = await withdrawn(db, name, baseline);
    if (suite.config.budget !== undefined)
      requirePrices(suite, [...(gone ? [] : [baseline.model]), candidate.model, ...(judge ? [judge.model] : [])]);
    const tooLate = lateness(
      baseline,
      await fateOf(db, name, baseline),
      rolloutLength(suite.config) + setting.max - milliseconds(canary.max),
    );
    const outlook = gone
      ? [`${gone} ${EMERGENCY}`]
      : [...unreached(baseline, candidate, traffic), ...tooLate, ...warningsAbout(suite)];
    const warnings = [
      ...pins,
      ...selfPreference(judge?.model, [candidate.model]),
      ...outlook,
      ...untested(suite, candidate, traffic),
    ];
    const forecast = gone
      ? null
      : await forecastFor(db, suite, { percent: setting.percent, days: setting.max / DAY_MS });
    if (dryRun) {
      const emergency = gone !== undefined;
      const shown = preview
        ? await previewOf(db, { suite, baseline, candidate, forecast, emergency, maxMs: setting.max })
        : undefined;
      return { body: { id: null, emergency, warnings, forecast, preview: shown } satisfies Started };
    }

    const id = `${name}-${randomBytes(4).toString('hex')}`;
    const plan = planOf(suite.config, { id, startedBy: caller.name, emergency: gone !== undefined, ...setting });
    const uncalibratedBecause = uncalibrated ? await redactReason(db, name, acceptUncalibrated) : undefined;
    const refusal = await startRollout(db, {
      suite: name,
      versionId,
      plan,
      baseline,
      candidate,
      judge: judgeRelease(suite),
      uncalibratedBecause,
      warnings,
    });
    if (refusal) throw new HttpError(409, refusal);
    for (const text of gone ? outlook : tooLate)
      await addNotice(db, { key: `${id}:start`, kind: 'alert', suite: name, rolloutId: id, text: `${name}: ${text}` });
    dispatch();
    return { status: 201, body: { id, emergency: plan.emergency, warnings, forecast } satisfies Started };
  },
);

function lateness({ model }: Release, { retiresOn }: Fate, lengthMs: number): string[] {
  if (!retiresOn || Date.now() + lengthMs <= Date.parse(retiresOn)) return [];
  return [
    `${model} retires on ${retiresOn}, and this rollout can take ${Math.ceil(lengthMs / DAY_MS)} days, so it may not finish in time.`,
  ];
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
