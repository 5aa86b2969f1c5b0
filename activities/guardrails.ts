import { type Breach, breachOf, needsTrial, type Served, WINDOWS_MS } from '../evals/canary/guardrails.ts';
import { gateFrom } from '../evals/gates/gate.ts';
import { probe } from '../models/availability.ts';
import type { Reply } from '../models/reply.ts';
import type { Arm } from '../models/route.ts';
import { isUnscored, type Unscored } from '../models/service.ts';
import { SYSTEM } from '../store/audit.ts';
import { guardedRollouts, latestServed } from '../store/canary.ts';
import { findConversation } from '../store/conversations.ts';
import type { Database } from '../store/database.ts';
import { storeOnce } from '../store/decisions.ts';
import { saveEvidence } from '../store/evidence.ts';
import { type Rollout, withRollout } from '../store/rollouts.ts';
import { configByVersion, releaseById } from '../store/suites.ts';
import type { Call } from '../traffic/call.ts';

const AFTER_SWITCH_MS = 86_400_000;
const TRIAL_MS = 15_000;
/** How long the candidate alone must go on failing its trials. A blip is covered by the gateway, and ends no canary. */
const FAILING_MS = 30_000;
/** How long the old release's having answered says that there is no outage. */
const VOUCHED_MS = 10 * 60_000;
/** After every look of the workflow's. */
const LAST_LOOK = 2 ** 31 - 1;

/** What is remembered of a rollout between checks. Losing it only delays a rollback. */
interface Watch {
  triedAt: number;
  failingSince?: number;
  baselineUpSince?: number;
}

/** Rolls back a candidate that is plainly broken. It runs beside Temporal and not in it, so it needs no history and no server. */
export class Guardrails {
  readonly #db: Database;
  #watches = new Map<string, Watch>();

  constructor(db: Database) {
    this.#db = db;
  }

  async check(now: number): Promise<void> {
    // An emergency has nothing to go back to.
    const rollouts = (await guardedRollouts(this.#db, new Date(now - AFTER_SWITCH_MS))).filter(
      ({ plan }) => !plan.emergency,
    );
    const watched = rollouts.map((rollout) => [rollout, this.#watches.get(rollout.id) ?? { triedAt: now }] as const);
    this.#watches = new Map(watched.map(([{ id }, watch]) => [id, watch]));
    await Promise.all(watched.map(([rollout, watch]) => guard(this.#db, rollout, watch, now)));
  }
}

async function guard(db: Database, rollout: Rollout, watch: Watch, now: number): Promise<void> {
  const since = new Date(now - Math.max(...WINDOWS_MS));
  const arms = {
    baseline: await latestServed(db, rollout, 'baseline', since),
    candidate: await latestServed(db, rollout, 'candidate', since),
  };
  const slowerBy = (await configByVersion(db, rollout.versionId)).rollout.canary.max_latency_ratio;
  const inTraffic = rollout.ending
    ? await afterSwitch(db, rollout, watch, arms, slowerBy, now)
    : breachOf(arms, now, { slowerBy, before: false });
  // A call that the app gave up on is no sign of life.
  const heard = arms.candidate.find(({ abandoned, fault }) => !abandoned || fault);
  const breach = inTraffic ?? (await inTrials(db, rollout, watch, heard, now));
  if (!breach) return;

  const step = rollout.ending ? 'switch' : 'canary';
  const gate = gateFrom([{ ...breach, mustPass: false, verdict: 'fail', cause: 'worse' }]);
  const decision = {
    id: 'guardrail',
    kind: 'rollback',
    by: SYSTEM,
    role: 'admin',
    step,
    reason: breach.message,
    at: now,
  } as const;
  // Together, so that whoever sees the ending sees why, and a crash cannot leave a failed verdict on a live canary.
  await withRollout(db, rollout.id, async (tx, current) => {
    await saveEvidence(tx, rollout.id, step, LAST_LOOK, gate);
    await storeOnce(tx, current, decision, { refusal: undefined, signal: true });
  });
}

/** With no other arm to show an outage, only conversations that began while the old release was answering count. */
async function afterSwitch(
  db: Database,
  rollout: Rollout,
  watch: Watch,
  arms: Record<Arm, Served[]>,
  slowerBy: number,
  now: number,
): Promise<Breach | undefined> {
  const breachSince = (began: number): Breach | undefined =>
    breachOf({ ...arms, candidate: arms.candidate.filter(({ beganAt }) => beganAt >= began) }, now, {
      slowerBy,
      before: true,
    });
  const vouched =
    watch.baselineUpSince !== undefined && now - watch.baselineUpSince < VOUCHED_MS ? watch.baselineUpSince : undefined;
  const breach = breachSince(vouched ?? now - VOUCHED_MS);
  if (!breach) return undefined;

  const [old, current] = await Promise.all([trial(db, rollout.baselineId), trial(db, rollout.candidateId)]);
  // One trial that was throttled says nothing. When both were, so was the traffic, and that is an outage.
  if (isThrottled(old) ? !isThrottled(current) : isThrottled(current) && breach.topic === 'latency') return undefined;
  const sharedByBoth =
    isUnscored(old) ||
    (breach.topic === 'latency' && !isUnscored(current) && (current.latencyMs ?? 0) < 2 * (old.latencyMs ?? 0));
  watch.baselineUpSince = sharedByBoth ? undefined : (vouched ?? now);
  return sharedByBoth || vouched === undefined ? undefined : breach;
}

async function inTrials(
  db: Database,
  rollout: Rollout,
  watch: Watch,
  latest: (Served & { id: string }) | undefined,
  now: number,
): Promise<Breach | undefined> {
  if (watch.failingSince === undefined && !needsTrial(latest, watch.triedAt, now)) return undefined;
  const startedAt = Date.now();
  // After an error, the trial goes with that call's parameters and API, since those may be what is rejected.
  const failed = latest?.fault ? await findConversation(db, rollout.suite, latest.id) : undefined;
  const like = failed?.calls.findLast(({ fault }) => fault);
  const candidate = await trial(db, rollout.candidateId, like);
  const baseline =
    isUnscored(candidate) && !candidate.throttled ? await trial(db, rollout.baselineId, like) : undefined;
  const sinceLast = now - watch.triedAt;
  watch.triedAt = now;
  // An eval may be using up the provider's limit, so this round neither blames the candidate nor clears it.
  if (isThrottled(baseline ?? candidate)) {
    if (watch.failingSince !== undefined) watch.failingSince += sinceLast;
    return undefined;
  }
  const failsAlone = baseline !== undefined && !isUnscored(baseline);
  watch.failingSince = failsAlone ? (watch.failingSince ?? now) : undefined;

  const failingMs = watch.failingSince === undefined ? 0 : now + Date.now() - startedAt - watch.failingSince;
  const message = `The candidate has failed every trial request for ${Math.round(failingMs / 1000)} s, and the baseline has not.`;
  return failingMs >= FAILING_MS ? { topic: 'errors', message } : undefined;
}

function isThrottled(tried: Reply | Unscored): boolean {
  return isUnscored(tried) && tried.throttled === true;
}

/** With no call to be like, it leaves out the prompt, which is most of what a trial would cost. */
async function trial(db: Database, releaseId: string, like?: Call): ReturnType<typeof probe> {
  const release = await releaseById(db, releaseId);
  return probe(like ? release : { ...release, prompt: undefined }, TRIAL_MS, like?.request, like?.api);
}
