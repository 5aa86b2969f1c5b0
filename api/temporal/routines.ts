import { randomUUID } from 'node:crypto';
import { type Client, ScheduleAlreadyRunning } from '@temporalio/client';
import { modelsInUse } from '../../evals/retirement/models.ts';
import { startLoop } from '../../runtime/background-loop.ts';
import type { Database } from '../../store/database.ts';
import { loadModelUses } from '../../store/models/uses.ts';
import { ownNamespace } from '../../store/temporal-namespace.ts';
import {
  CHANGED_SIGNAL,
  CONTROL_QUEUE,
  DAILY_WORKFLOW,
  RETIREMENT_WORKFLOW,
  ROUTINE_WORKFLOWS,
  routineId,
} from '../../temporal-config/names.ts';
import { awaitResult } from '../../temporal-config/results.ts';
import { SCHEDULES } from '../../temporal-config/schedules.ts';
import { dayOf } from '../../util/days.ts';
import { contentHash } from '../../util/hash.ts';
import type { RoutineRequest } from '../../workflows/online.ts';

/** How long a request waits for a workflow. It is less than the CLI's timeout of one minute. */
const CHECK_WITHIN_MS = 50_000;

type TemporalCall = <T>(call: () => Promise<T>) => Promise<T>;

export interface RoutineControl {
  /** Runs the daily check now, and returns what it found. */
  check(this: void): Promise<string[]>;
  /** Starts a routine now, unless it is running already, and returns its id. */
  begin(this: void, routine: 'days' | 'weekly', request: RoutineRequest): Promise<string>;
  /** Waits for a routine. Undefined if it is still running after a while. */
  outcome(this: void, id: string): Promise<{ result: unknown } | undefined>;
  stop(): Promise<void>;
}

/** The dispatcher's work beside rollouts: the Schedules, and a retirement workflow for each model that has a date. */
export function startRoutineControl(db: Database, client: Client, callTemporal: TemporalCall): RoutineControl {
  // The fingerprint at each retirement workflow's last signal. An extra signal is harmless, so this is not stored.
  const signalled = new Map<string, string>();
  // If the database is moved to another namespace, the Schedules and those workflows must be created again.
  let scheduledIn: string | undefined;
  const scheduling = startLoop('set up schedules', 1000, async () => {
    const namespace = await ownNamespace(db);
    if (namespace && namespace === scheduledIn) return;
    await callTemporal(() => saveSchedules(client));
    scheduledIn = namespace ?? (await ownNamespace(db));
    signalled.clear();
  });

  const signalling = startLoop('keep retirement timers', 1000, async () => {
    const wanted = await retirementFingerprints(db);
    for (const id of new Set([...wanted.keys(), ...signalled.keys()])) {
      const fingerprint = wanted.get(id);
      if (fingerprint === signalled.get(id)) continue;
      const workflow = { workflowId: `retirement-${id}`, taskQueue: CONTROL_QUEUE, args: [id] };
      await callTemporal(() =>
        client.workflow.signalWithStart(RETIREMENT_WORKFLOW, { ...workflow, signal: CHANGED_SIGNAL }),
      );
      if (fingerprint) signalled.set(id, fingerprint);
      else signalled.delete(id);
    }
  });

  const stopping = new AbortController();
  let waits: Promise<unknown> = Promise.resolve();
  const resultOf = <T>(id: string): Promise<{ result: T } | undefined> => {
    const result = awaitResult<T>(client, id, CHECK_WITHIN_MS, stopping.signal);
    waits = Promise.allSettled([waits, result]).then(() => {});
    return result;
  };
  return {
    async check() {
      const workflowId = `daily-check-${randomUUID()}`;
      await callTemporal(() =>
        client.workflow.start(DAILY_WORKFLOW, {
          workflowId,
          taskQueue: CONTROL_QUEUE,
          workflowExecutionTimeout: CHECK_WITHIN_MS,
        }),
      );
      const ended = await resultOf<string[]>(workflowId);
      if (!ended) throw new Error(`no result in ${CHECK_WITHIN_MS / 1000} s`);
      return ended.result;
    },
    async begin(routine, request) {
      const workflowId = routineId(routine, request.suite, `${request.days[0]}:${request.days.at(-1)}`);
      const options = {
        workflowId,
        taskQueue: CONTROL_QUEUE,
        args: [request],
        workflowIdConflictPolicy: 'USE_EXISTING' as const,
      };
      await callTemporal(() => client.workflow.start(ROUTINE_WORKFLOWS[routine], options));
      return workflowId;
    },
    outcome: resultOf,
    async stop() {
      // A call that is still open when the connection closes would end the process.
      stopping.abort();
      await Promise.all([scheduling.stop(), signalling.stop(), waits]);
    },
  };
}

/** For each model that has a date, a hash that changes when its workflow should read the model again. */
async function retirementFingerprints(db: Database): Promise<Map<string, string>> {
  const today = dayOf(Date.now());
  const wanted = new Map<string, string>();
  for (const { id, uses, retiresOn, lastSafeStart } of modelsInUse(await loadModelUses(db))) {
    // Until the date, each new day counts as a change, which brings back a workflow that someone has terminated.
    if (retiresOn) wanted.set(id, contentHash([uses, retiresOn, lastSafeStart, today <= retiresOn && today]));
  }
  return wanted;
}

async function saveSchedules({ schedule }: Client): Promise<void> {
  for (const settings of SCHEDULES) {
    try {
      await schedule.create(settings);
    } catch (error) {
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      const { spec, policies, action } = settings;
      // One that an operator has paused stays paused.
      await schedule.getHandle(settings.scheduleId).update(({ state }) => ({ spec, policies, action, state }));
    }
  }
}
