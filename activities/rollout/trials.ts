import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';
import type { Reply } from '../../providers/reply.ts';
import { isProbeDue, type ProbePair, probesConfirm, recentProbes } from '../../rollout/guardrails/after-switch.ts';
import {
  type Breach,
  type ConversationHealth,
  findBreach,
  latestInformative,
  needsProbe,
} from '../../rollout/guardrails/breaches.ts';
import type { Database } from '../../store/database.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { releaseById } from '../../store/suites/suites.ts';
import { findConversation } from '../../store/traffic/conversations.ts';
import type { Call } from '../../traffic/call.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import { type ProbeOptions, probeLikeTheApp } from './probes.ts';

/** How long the candidate alone must go on failing its trials. A blip is covered by the gateway, and ends no canary. */
const FAILING_MS = 30_000;
/** How long the old release's having answered says that there is no outage. */
const VOUCHED_MS = 10 * 60_000;

/** A rollout's traffic at one check. */
export interface Reading {
  rollout: Rollout;
  arms: Record<Arm, (ConversationHealth & { id: string })[]>;
  slowerBy: number;
  now: number;
}

/** The guardrails that ask the releases themselves, for one rollout. Losing what it remembers only delays a rollback. */
export class Trials {
  readonly #db: Database;
  readonly #options: ProbeOptions;
  #triedAt: number;
  #failingSince?: number;
  #baselineUpSince?: number;
  #pairs: ProbePair[] = [];

  constructor(db: Database, now: number, options: ProbeOptions) {
    this.#db = db;
    this.#triedAt = now;
    this.#options = options;
  }

  async breachIn(reading: Reading): Promise<Breach | undefined> {
    const inTraffic = reading.rollout.ending ? await this.#afterSwitch(reading) : undefined;
    return inTraffic ?? this.#failsAlone(reading);
  }

  /** With no other arm to show an outage, only conversations that began while the old release was answering count. */
  async #afterSwitch({ rollout, arms, slowerBy, now }: Reading): Promise<Breach | undefined> {
    const upSince = this.#baselineUpSince;
    const vouched = upSince !== undefined && now - upSince < VOUCHED_MS ? upSince : undefined;
    const candidate = arms.candidate.filter(({ beganAt }) => beganAt >= (vouched ?? now - VOUCHED_MS));
    const breach = findBreach({ ...arms, candidate }, now, { slowerBy, before: true });
    this.#pairs = recentProbes(this.#pairs, now);
    if (!breach || !isProbeDue(breach, this.#pairs, now)) return undefined;

    const [old, current] = await Promise.all([
      this.#try(rollout, rollout.baselineId),
      this.#try(rollout, rollout.candidateId),
    ]);
    // One trial that was throttled says nothing. When both were, so was the traffic, and that is an outage.
    if (isThrottled(old) && !isThrottled(current)) return undefined;
    if (!isThrottled(current)) this.#pairs.push({ at: now, old: timeOf(old), current: timeOf(current) });
    this.#baselineUpSince = isUnscored(old) ? undefined : (vouched ?? now);
    return !isUnscored(old) && vouched !== undefined && probesConfirm(breach, this.#pairs, slowerBy)
      ? breach
      : undefined;
  }

  async #failsAlone({ rollout, arms, now }: Reading): Promise<Breach | undefined> {
    if (this.#failingSince === undefined && !needsProbe(arms.candidate, this.#triedAt, now)) return undefined;
    const startedAt = Date.now();
    const like = await this.#troubledCall(rollout, arms.candidate);
    const candidate = await this.#try(rollout, rollout.candidateId, like);
    const baseline =
      isUnscored(candidate) && !candidate.throttled ? await this.#try(rollout, rollout.baselineId, like) : undefined;
    const sinceLast = now - this.#triedAt;
    this.#triedAt = now;
    // An eval may be using up the provider's limit, so this round neither blames the candidate nor clears it.
    if (isThrottled(baseline ?? candidate)) {
      if (this.#failingSince !== undefined) this.#failingSince += sinceLast;
      return undefined;
    }
    const failsAlone = baseline !== undefined && !isUnscored(baseline);
    // A hung trial can fill the whole time by itself, and one failure may be a blip.
    const failedBefore = this.#failingSince !== undefined;
    this.#failingSince = failsAlone ? (this.#failingSince ?? now) : undefined;

    const failingMs = this.#failingSince === undefined ? 0 : now + Date.now() - startedAt - this.#failingSince;
    const message = `The candidate has failed every trial request for ${Math.round(failingMs / 1000)} s, and the baseline has not.`;
    return failedBefore && failingMs >= FAILING_MS ? { topic: 'errors', message } : undefined;
  }

  /** The call that went wrong in the latest conversation, if one did. Its API or its parameters may be the cause. */
  async #troubledCall(rollout: Rollout, served: Reading['arms'][Arm]): Promise<Call | undefined> {
    const latest = latestInformative(served);
    const conversation =
      latest?.fault || latest?.late ? await findConversation(this.#db, rollout.suite, latest.id) : undefined;
    return conversation?.calls.findLast(({ fault, late }) => fault || late);
  }

  /** With no call to be like, it leaves out the prompt, which is most of what a trial would cost. */
  async #try(rollout: Rollout, releaseId: string, like?: Call): Promise<Reply | Unscored> {
    const release = await releaseById(this.#db, releaseId, rollout.suite);
    const tried = like ? release : { ...release, prompt: undefined };
    return probeLikeTheApp(this.#db, rollout, tried, { ...this.#options, like });
  }
}

function isThrottled(tried: Reply | Unscored): boolean {
  return isUnscored(tried) && tried.throttled === true;
}

function timeOf(tried: Reply | Unscored): number {
  return isUnscored(tried) ? Infinity : (tried.latencyMs ?? 0);
}
