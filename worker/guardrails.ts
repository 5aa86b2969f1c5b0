import { setTimeout as sleep } from 'node:timers/promises';
import {
  type GuardrailAction,
  type GuardrailReading,
  type GuardrailState,
  initialGuardrailState,
  stepGuardrails,
} from '../rollout/guardrails/state-machine.ts';
import type { Database } from '../store/database.ts';
import { guardedRollouts } from '../store/rollouts/guardrails.ts';
import { type GuardrailCheck, performAction, readTraffic } from './guardrail-actions.ts';

/** How long the guardrails keep watching a release after its switch. */
const AFTER_SWITCH_MS = 86_400_000;

export interface GuardrailOptions {
  /** How long `check` waits before it leaves slow work to finish in the background. By default it waits for all of it. */
  waitMs?: number;
  /** A probe's shortest timeout. */
  leastProbeMs?: number;
}

/** Rolls back a candidate that is plainly broken. It runs outside Temporal, so it still works when Temporal is down. */
export class GuardrailMonitor {
  readonly #db: Database;
  readonly #options: GuardrailOptions;
  readonly #stopping = new AbortController();
  readonly #runningJobs = new Map<string, Promise<void>>();
  readonly #errors: unknown[] = [];
  /** By rollout. The state is boxed, so that a probe which outlasts its check still updates the current one. */
  #machines = new Map<string, { state: GuardrailState }>();

  constructor(db: Database, options: GuardrailOptions = {}) {
    this.#db = db;
    this.#options = options;
  }

  /** Checks every guarded rollout. An error in one does not stop the others: the first is thrown at the end. */
  async check(now: number): Promise<void> {
    const { waitMs, leastProbeMs } = this.#options;
    const probeOptions = { leastMs: leastProbeMs, signal: this.#stopping.signal };
    const watched = (await guardedRollouts(this.#db, new Date(now - AFTER_SWITCH_MS)))
      // An emergency has no baseline to roll back to.
      .filter(({ plan }) => !plan.emergency)
      .map((rollout) => ({
        rollout,
        machine: this.#machines.get(rollout.id) ?? { state: initialGuardrailState(now) },
      }));
    this.#machines = new Map(watched.map(({ rollout, machine }) => [rollout.id, machine]));

    const checks = Promise.all(
      watched.map(({ rollout, machine }) => this.#guard({ db: this.#db, rollout, now, probeOptions }, machine)),
    );
    await (waitMs === undefined ? checks : Promise.race([checks, sleep(waitMs, undefined, { ref: false })]));
    if (this.#errors.length > 0 && !this.#stopping.signal.aborted) throw this.#errors.splice(0)[0];
  }

  /** Cancels the probes that are running. They count neither for nor against the candidate. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#runningJobs.values());
  }

  /** Probes run as a job of their own, so that one which hangs does not stop later checks from reading the traffic. */
  async #guard(check: GuardrailCheck, machine: { state: GuardrailState }): Promise<void> {
    const step = (reading: GuardrailReading): GuardrailAction[] => {
      const { state, actions } = stepGuardrails(machine.state, reading, check.now);
      machine.state = state;
      return actions;
    };
    let probing: Promise<void> | undefined;
    await this.#runUnlessRunning(`traffic ${check.rollout.id}`, async () => {
      const traffic = await readTraffic(check);
      const perform = async (action: GuardrailAction): Promise<void> => {
        const reading = await performAction(check, traffic, action);
        for (const next of reading ? step(reading) : []) await perform(next);
      };
      for (const action of step(traffic)) {
        if (action.kind === 'probe' || action.kind === 'compare')
          probing = this.#runUnlessRunning(`probes ${check.rollout.id}`, () => perform(action));
        else await perform(action);
      }
    });
    await probing;
  }

  /** Never rejects, because the job may outlast its check. The next check to finish throws its error. */
  async #runUnlessRunning(job: string, work: () => Promise<void>): Promise<void> {
    if (this.#runningJobs.has(job) || this.#stopping.signal.aborted) return;
    const running = work().catch((error: unknown) => void this.#errors.push(error));
    this.#runningJobs.set(job, running);
    await running;
    this.#runningJobs.delete(job);
  }
}
