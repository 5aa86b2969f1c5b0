import { setTimeout as sleep } from 'node:timers/promises';
import { refreshDeadlines } from '../activities/rollout/deadlines.ts';
import { Trials } from '../activities/rollout/trials.ts';
import { gateFromFindings } from '../evals/gates/gate.ts';
import { type Breach, findBreach, WINDOWS_MS } from '../rollout/guardrails/breaches.ts';
import { SYSTEM_ACTOR } from '../store/audit.ts';
import type { Database } from '../store/database.ts';
import { submitDecisionLocked } from '../store/rollouts/decisions.ts';
import { saveEvidence } from '../store/rollouts/evidence.ts';
import { guardedRollouts, latestConversationHealth } from '../store/rollouts/guardrails.ts';
import { type Rollout, withLockedRollout } from '../store/rollouts/rollouts.ts';
import { configByVersion } from '../store/suites/suites.ts';

const AFTER_SWITCH_MS = 86_400_000;
/** After every look of the workflow's. */
const LAST_LOOK = 2 ** 31 - 1;

export interface GuardrailOptions {
  /** How long a check waits for its work, which then goes on by itself. By default it waits until that is done. */
  waitMs?: number;
  leastProbeMs?: number;
}

/** Rolls back a candidate that is plainly broken. It runs beside Temporal and not in it, so it needs no history and no server. */
export class GuardrailMonitor {
  readonly #db: Database;
  readonly #options: GuardrailOptions;
  readonly #stopping = new AbortController();
  readonly #underWay = new Map<string, Promise<void>>();
  readonly #errors: unknown[] = [];
  #trials = new Map<string, Trials>();

  constructor(db: Database, options: GuardrailOptions = {}) {
    this.#db = db;
    this.#options = options;
  }

  /** Throws what has gone wrong since the last check, once every rollout has had its turn. */
  async check(now: number): Promise<void> {
    const { waitMs, leastProbeMs: leastMs } = this.#options;
    // An emergency has nothing to go back to.
    const rollouts = (await guardedRollouts(this.#db, new Date(now - AFTER_SWITCH_MS))).filter(
      ({ plan }) => !plan.emergency,
    );
    const fresh = (): Trials => new Trials(this.#db, now, { leastMs, signal: this.#stopping.signal });
    const watched = rollouts.map((rollout) => [rollout, this.#trials.get(rollout.id) ?? fresh()] as const);
    this.#trials = new Map(watched.map(([{ id }, trials]) => [id, trials]));

    const checks = Promise.all(watched.map(([rollout, trials]) => this.#guard(rollout, trials, now)));
    await (waitMs === undefined ? checks : Promise.race([checks, sleep(waitMs, undefined, { ref: false })]));
    if (this.#errors.length > 0 && !this.#stopping.signal.aborted) throw this.#errors.splice(0)[0];
  }

  /** Closes the trial requests that are under way. They then count neither way. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#underWay.values());
  }

  /** Traffic and trials are separate jobs, so that a trial that hangs does not keep its own suite's traffic unread. */
  async #guard(rollout: Rollout, trials: Trials, now: number): Promise<void> {
    const db = this.#db;
    let trying: Promise<void> | undefined;
    await this.#unlessUnderWay(`traffic ${rollout.id}`, async () => {
      const since = new Date(now - Math.max(...WINDOWS_MS));
      const arms = {
        baseline: await latestConversationHealth(db, rollout, 'baseline', since),
        candidate: await latestConversationHealth(db, rollout, 'candidate', since),
      };
      const slowerBy = (await configByVersion(db, rollout.versionId)).rollout.canary.max_latency_ratio;
      if (!rollout.ending) {
        const breach = findBreach(arms, now, { slowerBy, before: false });
        if (breach) return rollBack(db, rollout, breach, now);
        await refreshDeadlines(db, rollout);
      }
      trying = this.#unlessUnderWay(`trials ${rollout.id}`, async () => {
        const breach = await trials.breachIn({ rollout, arms, slowerBy, now });
        if (breach) await rollBack(db, rollout, breach, now);
      });
    });
    await trying;
  }

  /** Never rejects, since nobody may be waiting by then. */
  async #unlessUnderWay(job: string, work: () => Promise<void>): Promise<void> {
    if (this.#underWay.has(job) || this.#stopping.signal.aborted) return;
    const working = work().catch((error: unknown) => void this.#errors.push(error));
    this.#underWay.set(job, working);
    await working;
    this.#underWay.delete(job);
  }
}

async function rollBack(db: Database, rollout: Rollout, { topic, message }: Breach, now: number): Promise<void> {
  const step = rollout.ending ? 'switch' : 'canary';
  const gate = gateFromFindings([{ topic, message, mustPass: false, verdict: 'fail', cause: 'worse' }]);
  const decision = {
    id: 'guardrail',
    kind: 'rollback',
    by: SYSTEM_ACTOR,
    role: 'admin',
    step,
    reason: message,
    at: now,
  } as const;
  // Together, so that whoever sees the ending sees why, and a crash cannot leave a failed verdict on a live canary.
  await withLockedRollout(db, rollout.id, async (tx, current) => {
    await saveEvidence(tx, rollout.id, step, LAST_LOOK, gate);
    await submitDecisionLocked(tx, current, decision, { refusal: undefined, signal: true });
  });
}
