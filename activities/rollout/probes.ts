import type { Unscored } from '../../providers/calls/unscored.ts';
import { isUnscored } from '../../providers/calls/unscored.ts';
import type { Release } from '../../providers/release.ts';
import type { Reply } from '../../providers/reply.ts';
import { probeRelease } from '../../providers/retirement/availability.ts';
import type { ModelApi } from '../../providers/wires/apis.ts';
import type { RequestBody } from '../../providers/wires/apply.ts';
import type { Database } from '../../store/database.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { releaseById } from '../../store/suites/releases.ts';
import { configByVersion } from '../../store/suites/suites.ts';
import { latestConversations } from '../../store/traffic/conversations.ts';
import type { Call } from '../../traffic/call.ts';
import { measureDeadlines } from './deadlines.ts';

const MIN_PROBE_TIMEOUT_MS = 15_000;
const RECENT_CONVERSATIONS = 10;

/** How the app calls a model: on which API, and with which parameters. */
interface CallStyle {
  api: ModelApi;
  params: RequestBody;
}

export interface ProbeOptions {
  /** A call that went wrong. The probe imitates it, and not the app's latest calls. */
  like?: Call;
  /** The probe's shortest timeout. The rollout's deadline is used if that is longer. */
  leastMs?: number;
  signal?: AbortSignal;
}

/**
 * Sends a release one probe in each style that the app has lately used: on each API, streamed and not, with the
 * app's parameters. It gives a failure if there is one, and otherwise the slowest reply. A stream must reach its end.
 */
export async function probeLikeTheApp(
  db: Database,
  rollout: Rollout,
  release: Release,
  { like, leastMs = MIN_PROBE_TIMEOUT_MS, signal }: ProbeOptions = {},
): Promise<Reply | Unscored> {
  const { streamed, whole } = rollout.deadlines ?? (await measureDeadlines(db, rollout));
  const withinMs = Math.max(leastMs, streamed, whole);
  const send = (to: Release, { api, params }: CallStyle): Promise<Reply | Unscored> =>
    probeRelease(to, withinMs, params, api, signal);

  const tryStyle = async (style: CallStyle): Promise<Reply | Unscored> => {
    const probed = await send(release, style);
    if (!isRejected(probed)) return probed;
    // The baseline takes the app's real requests. If it refuses the probe too, the app's parameters do not suit a probe.
    const probeAtFault =
      release.id === rollout.baselineId ||
      isRejected(await send(await releaseById(db, rollout.baselineId, rollout.suite), style));
    return probeAtFault ? send(release, { api: style.api, params: { stream: style.params.stream } }) : probed;
  };
  const { api: suiteApi } = await configByVersion(db, rollout.versionId);
  const results = await Promise.all(
    (like ? [callStyleOf(like, suiteApi)] : await recentCallStyles(db, rollout.suite, suiteApi)).map(tryStyle),
  );
  return results.reduce((worst, one) => (severity(one) > severity(worst) ? one : worst));
}

async function recentCallStyles(db: Database, suite: string, suiteApi: ModelApi): Promise<CallStyle[]> {
  const calls = (await latestConversations(db, suite, new Date(0), RECENT_CONVERSATIONS))
    .flatMap((conversation) => conversation.calls)
    .sort((a, b) => a.at - b.at);
  // A style that only ever fails, as on an API that the provider lacks, would make both releases look broken.
  const working = calls.filter(({ ending }) => ending !== 'error');
  const latest = new Map(
    (working.length > 0 ? working : calls).map((call) => [`${call.api ?? suiteApi} ${call.streamed}`, call]),
  );
  return latest.size > 0
    ? [...latest.values()].map((call) => callStyleOf(call, suiteApi))
    : [{ api: suiteApi, params: {} }];
}

function callStyleOf(call: Call, suiteApi: ModelApi): CallStyle {
  return { api: call.api ?? suiteApi, params: { ...call.request, stream: call.streamed } };
}

function isRejected(probed: Reply | Unscored): boolean {
  return isUnscored(probed) && probed.rejected === true;
}

/** Ranks results, worst first: a failure, being throttled, and then replies by their latency. */
function severity(probed: Reply | Unscored): number {
  if (!isUnscored(probed)) return probed.latencyMs ?? 0;
  return probed.throttled ? Number.MAX_VALUE : Infinity;
}
