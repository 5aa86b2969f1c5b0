import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Forecast } from '../../evals/canary/forecast.ts';
import { reachWarnings } from '../../evals/shadow/preflight.ts';
import { UNCALIBRATED_NOTE } from '../../evals/suite/comparison.ts';
import { requirePrices } from '../../evals/suite/spending.ts';
import { CanaryPercent, Duration, durationMs, ModelName, Name, ToolConfig } from '../../project/schema/config.ts';
import { assistantRelease, judgeRelease } from '../../project/schema/suite.ts';
import { requirePinned, selfPreferenceWarnings } from '../../project/validate/pins.ts';
import { MAIN_PROMPT, promptsOf } from '../../providers/prompts.ts';
import { buildPlan } from '../../rollout/plan.ts';
import { preflight, type RolloutProposal, retirementWarnings } from '../../rollout/start/preflight.ts';
import { candidatePrompts, requireFillable, untestedWarnings } from '../../rollout/start/prompts.ts';
import { checkRetestLimit } from '../../rollout/start/retests.ts';
import { redactReason } from '../../runtime/redact-reason.ts';
import { withStoredId } from '../../runtime/stored-release-id.ts';
import { checkWithdrawal } from '../../runtime/withdrawal.ts';
import { loadModelStatus } from '../../store/models/status.ts';
import { addNotice } from '../../store/notices/notices.ts';
import { pastRollouts, startRollout } from '../../store/rollouts/rollouts.ts';
import { liveSuite, suiteNames } from '../../store/suites/suites.ts';
import { DAY_MS } from '../../util/days.ts';
import { singleLineText } from '../../util/single-line-text.ts';
import { endpoint, HttpError } from '../http/endpoint.ts';
import { chooseSuite } from '../suites/endpoints.ts';
import { recentTraffic } from '../traffic/coverage.ts';
import { loadForecast } from './forecast.ts';
import { loadPreview, type Preview } from './preview.ts';
import { countApprovers, loadModelAvailability } from './start-preflight.ts';

const EMERGENCY =
  "This is an emergency: the suite runs against the baseline's stored results, and two people's approval moves all traffic, with no shadow, canary or way back.";

const CANNOT_FINISH = 'This rollout could not finish. Mend this, run "changeover apply", and start again.';

const StartRequest = z.strictObject({
  suite: Name.optional(),
  model: ModelName.optional(),
  prompt: z.string().optional(),
  /** For a suite with several, by name. */
  prompts: z.record(Name, z.string().trim().min(1)).optional(),
  tools: z.array(ToolConfig).optional(),
  percent: CanaryPercent.optional(),
  /** A longer canary than the suite's own. */
  max: Duration.optional(),
  acceptUncalibrated: singleLineText(2000).optional(),
  /** Gives the warnings and the forecast, and starts nothing. */
  dryRun: z.boolean().optional(),
  /** With a dry run: also sends the candidate a trial request, and estimates each step. */
  preview: z.boolean().optional(),
});
export type StartRequest = z.input<typeof StartRequest>;

export interface StartResult {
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
    const { id: versionId, suite, live: baseline } = await liveSuite(db, name);
    const { judge } = suite.config;
    const pins = requirePinned(suite, [model, judge?.model]);
    const uncalibrated = suite.rubrics.length > 0 && !judge?.calibration;
    if (uncalibrated && !acceptUncalibrated && !dryRun) {
      throw new HttpError(
        409,
        `${UNCALIBRATED_NOTE} Add judge.calibration to the suite, or start with --accept-uncalibrated "why that will do".`,
      );
    }

    const wanted = assistantRelease(suite, model ?? baseline.model, {
      prompts: candidatePrompts(suite, baseline, {
        ...(prompt !== undefined && { [MAIN_PROMPT]: prompt }),
        ...prompts,
      }),
      tools: tools ?? baseline.tools,
    });
    const candidate = await withStoredId(db, name, wanted);
    if (candidate.id === baseline.id)
      throw new HttpError(409, `${candidate.model} already serves ${name}, so there is nothing to roll out.`);
    const attempts = await pastRollouts(db, name, baseline.id, candidate.model);
    const retest = checkRetestLimit(attempts, candidate);
    if (retest.refusal) throw new HttpError(409, retest.refusal);
    const traffic = await recentTraffic(db, name, promptsOf(candidate));
    requireFillable(suite, baseline, candidate, traffic);
    const { canary } = suite.config.rollout;
    const setting = { percent: percent ?? canary.percent, max: durationMs(max ?? canary.max) };
    if (setting.max < durationMs(canary.max))
      throw new HttpError(400, `--max can only lengthen the canary, which is ${canary.max}.`);

    const gone = await checkWithdrawal(db, name, baseline);
    if (suite.config.budget !== undefined)
      requirePrices(suite, [...(gone ? [] : [baseline.model]), candidate.model, ...(judge ? [judge.model] : [])]);
    const inFiles = judgeRelease(suite);
    const judging = inFiles && (await withStoredId(db, name, inFiles));
    const proposal: RolloutProposal = {
      suite,
      baseline: {
        model: baseline.model,
        retiresOn: (await loadModelStatus(db, name, baseline)).retiresOn,
        withdrawn: gone,
      },
      candidate: await loadModelAvailability(db, name, candidate),
      judge: judging && (await loadModelAvailability(db, name, judging)),
      maxMs: setting.max,
      approvers: await countApprovers(db, suite.config.rollout.approvals.allow_self ? undefined : caller.name),
      now: Date.now(),
    };
    const outlook = preflight(proposal);
    if (outlook.obstacles.length > 0) throw new HttpError(409, [CANNOT_FINISH, ...outlook.obstacles].join('\n- '));

    const alerts = gone ? [`${gone} ${EMERGENCY}`] : retirementWarnings(proposal.baseline, proposal);
    const warnings = [
      ...pins,
      ...selfPreferenceWarnings(judge?.model, [candidate.model]),
      ...(gone ? [] : reachWarnings(baseline, candidate, traffic)),
      ...alerts,
      ...outlook.warnings,
      ...retest.warnings,
      ...untestedWarnings(suite, candidate, traffic),
    ];
    const forecast = gone
      ? null
      : await loadForecast(db, suite, { percent: setting.percent, days: setting.max / DAY_MS });
    if (dryRun) {
      const emergency = gone !== undefined;
      const shown = preview
        ? await loadPreview(db, { suite, baseline, candidate, judge: judging, forecast, emergency, maxMs: setting.max })
        : undefined;
      return { body: { id: null, emergency, warnings, forecast, preview: shown } satisfies StartResult };
    }

    const id = `${name}-${randomBytes(4).toString('hex')}`;
    const plan = buildPlan(suite.config, { id, startedBy: caller.name, emergency: gone !== undefined, ...setting });
    const uncalibratedBecause = uncalibrated ? await redactReason(db, name, acceptUncalibrated) : undefined;
    const refusal = await startRollout(db, {
      suite: name,
      versionId,
      plan,
      baseline,
      candidate,
      judge: judging,
      attempts: attempts.length,
      retestOf: retest.retestOf,
      uncalibratedBecause,
      warnings,
    });
    if (refusal) throw new HttpError(409, refusal);
    for (const text of alerts)
      await addNotice(db, { key: `${id}:start`, kind: 'alert', suite: name, rolloutId: id, text: `${name}: ${text}` });
    dispatch();
    return { status: 201, body: { id, emergency: plan.emergency, warnings, forecast } satisfies StartResult };
  },
);
