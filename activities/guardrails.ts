import { type Breach, breachOf, isSuspect, WINDOWS_MS } from '../evals/canary/guardrails.ts';
import { gateFrom } from '../evals/gates/gate.ts';
import { probe } from '../models/availability.ts';
import { isUnscored } from '../models/service.ts';
import { SYSTEM } from '../store/audit.ts';
import { guardedRollouts, latestServed } from '../store/canary.ts';
import { findConversation } from '../store/conversations.ts';
import type { Database } from '../store/database.ts';
import { submitDecision } from '../store/decisions.ts';
import { saveEvidence } from '../store/evidence.ts';
import type { Rollout } from '../store/rollouts.ts';
import { configByVersion, releaseById } from '../store/suites.ts';

const AFTER_SWITCH_MS = 86_400_000;
const PROBE_MS = 20_000;
/** How long the candidate alone must go on failing its trials. A blip is covered by the gateway, and ends no canary. */
const FAILING_MS = 30_000;
/** How long a suspect that has answered is left alone. */
const TRUSTED_MS = 30_000;
/** After every look of the workflow's. */
const LAST_LOOK = 2 ** 31 - 1;

/** Rolls back a candidate that is plainly broken. It runs beside Temporal and not in it, so it needs no history and no server. */
export class Guardrails {
  readonly #db: Database;
  readonly #failingSince = new Map<string, number>();
  readonly #trustedUntil = new Map<string, number>();

  constructor(db: Database) {
    this.#db = db;
  }

  async check(now: number): Promise<void> {
    const rollouts = await guardedRollouts(this.#db, new Date(now - AFTER_SWITCH_MS));
    // An emergency has nothing to go back to.
    const checks = rollouts
      .filter(({ plan }) => !plan.emergency)
      .map(async (rollout) => {
        const breach = await this.#breachIn(rollout, now);
        if (breach) await this.#rollBack(rollout, breach, now);
      });
    await Promise.all(checks);
  }

  async #breachIn(rollout: Rollout, now: number): Promise<Breach | undefined> {
    const db = this.#db;
    const { id, ending } = rollout;
    const since = new Date(now - Math.max(...WINDOWS_MS));
    const arms = {
      baseline: await latestServed(db, rollout, 'baseline', since),
      candidate: await latestServed(db, rollout, 'candidate', since),
    };
    const slowerBy = (await configByVersion(db, rollout.versionId)).rollout.canary.max_latency_ratio;
    const breach = breachOf(arms, now, { slowerBy, before: ending !== null });
    if (breach && !ending) return breach;

    const suspect =
      breach ||
      this.#failingSince.has(id) ||
      isSuspect(ending ? { ...arms, baseline: [] } : arms, now, rollout.percent);
    if (!suspect || now < (this.#trustedUntil.get(id) ?? 0)) return undefined;
    const [latest] = arms.candidate;
    const { params } = (latest && (await findConversation(db, rollout.suite, latest.id))) ?? {};
    const trial = async (releaseId: string): ReturnType<typeof probe> =>
      probe(await releaseById(db, releaseId), PROBE_MS, params);
    const [old, current] = await Promise.all([trial(rollout.baselineId), trial(rollout.candidateId)]);

    // After a switch there is no other arm to show an outage, so the old release must do better when it is asked now.
    const confirmed =
      breach?.topic !== 'latency' ||
      isUnscored(current) ||
      (!isUnscored(old) && (current.latencyMs ?? 0) > 2 * (old.latencyMs ?? 0));
    if (breach && !isUnscored(old) && confirmed && (breach.topic !== 'errors' || isUnscored(current) || latest?.fault))
      return breach;
    if (isUnscored(old) || !isUnscored(current)) {
      this.#failingSince.delete(id);
      this.#trustedUntil.set(id, now + TRUSTED_MS);
      return undefined;
    }
    const failingSince = this.#failingSince.get(id) ?? now;
    this.#failingSince.set(id, failingSince);
    const message = `The candidate has failed every trial request for ${Math.round((now - failingSince) / 1000)} s, and the baseline has not.`;
    return now - failingSince >= FAILING_MS ? { topic: 'errors', message } : undefined;
  }

  /** The evidence comes first, so that whoever sees the ending sees why. */
  async #rollBack({ id, ending }: Rollout, { topic, message }: Breach, now: number): Promise<void> {
    const step = ending ? 'switch' : 'canary';
    await saveEvidence(
      this.#db,
      id,
      step,
      LAST_LOOK,
      gateFrom([{ topic, mustPass: false, verdict: 'fail', cause: 'worse', message }]),
    );
    const decision = {
      id: 'guardrail',
      kind: 'rollback',
      by: SYSTEM,
      role: 'admin',
      step,
      reason: message,
      at: now,
    } as const;
    await submitDecision(this.#db, id, decision, { refusal: undefined, signal: true });
    this.#failingSince.delete(id);
  }
}
