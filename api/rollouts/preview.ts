import type { Forecast } from '../../evals/canary/forecast.ts';
import { estimateTrafficSteps, type StepEstimate } from '../../evals/gates/cost-estimate.ts';
import { assistantId, storedOnlyAssistant } from '../../evals/suite/assistant.ts';
import { SuiteComparison } from '../../evals/suite/comparison.ts';
import type { Suite } from '../../project/schema/suite.ts';
import { ModelCaller } from '../../providers/calls/model-caller.ts';
import { isUnscored } from '../../providers/calls/retrying-client.ts';
import { textOf } from '../../providers/message.ts';
import { apiKeyOf, type Release } from '../../providers/release.ts';
import { probeRelease } from '../../providers/retirement/availability.ts';
import type { Database } from '../../store/database.ts';
import { storedLedger } from '../../store/ledger.ts';
import { typicalConversation } from '../../store/samples/details.ts';

const TRIAL_MS = 20_000;
const REPLY_CHARS = 200;

export type PreviewProbe =
  | { outcome: 'answered'; model: string | null; latencyMs: number | null; reply: string }
  | { outcome: 'failed' | 'not_sent'; because: string };

/** What someone should see before they start. */
export interface Preview {
  trial: PreviewProbe;
  steps: StepEstimate[];
}

interface Proposal {
  suite: Suite;
  baseline: Release;
  candidate: Release;
  judge: Release | undefined;
  forecast: Forecast | null;
  emergency: boolean;
  maxMs: number;
}

export async function loadPreview(db: Database, proposal: Proposal): Promise<Preview> {
  const { suite, baseline, candidate, judge, forecast, emergency, maxMs } = proposal;
  const stored = (release: Release): ReturnType<typeof storedOnlyAssistant> =>
    storedOnlyAssistant(assistantId(release, suite.config), release, '');
  const [trial, contest, typical] = await Promise.all([
    trialOf(candidate, suite),
    SuiteComparison.load({
      suite,
      baseline: stored(baseline),
      candidate: stored(candidate),
      judge: judge && new ModelCaller(judge),
      ledger: storedLedger(db),
      now: Date.now(),
    }),
    typicalConversation(db, suite.config.suite),
  ]);
  const { calls, usd } = contest.evaluation.estimate;
  const later = emergency ? [] : estimateTrafficSteps(suite, candidate.model, forecast, typical, maxMs);
  return { trial, steps: [{ step: 'suite', calls, usd, lasts: null }, ...later] };
}

async function trialOf(candidate: Release, { config }: Suite): Promise<PreviewProbe> {
  const { apiKeyEnv } = candidate.provider;
  if (apiKeyEnv && !apiKeyOf(candidate.provider))
    return {
      outcome: 'not_sent',
      because: `The API has no ${apiKeyEnv}. A worker sends the trial request when the rollout starts.`,
    };
  const reply = await probeRelease(candidate, TRIAL_MS, config.request);
  if (isUnscored(reply)) return { outcome: 'failed', because: reply.unscored };
  return {
    outcome: 'answered',
    model: reply.model ?? null,
    latencyMs: reply.latencyMs ?? null,
    reply: textOf(reply.message).slice(0, REPLY_CHARS),
  };
}
