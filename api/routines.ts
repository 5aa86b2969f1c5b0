import { randomUUID } from 'node:crypto';
import { type Client, ScheduleAlreadyRunning } from '@temporalio/client';
import { dayOf, modelsInUse } from '../evals/retirement/models.ts';
import { contentHash } from '../models/hash.ts';
import { repeat } from '../runtime/repeat.ts';
import type { Database } from '../store/database.ts';
import { loadUsage } from '../store/uses.ts';
import { CHANGED_SIGNAL, CONTROL_QUEUE, DAILY_WORKFLOW, RETIREMENT_WORKFLOW } from '../temporal-config/names.ts';
import { SCHEDULES } from '../temporal-config/schedules.ts';

/** Under the minute for which the CLI waits. */
const CHECK_WITHIN_MS = 50_000;

type Promptly = <T>(call: () => Promise<T>) => Promise<T>;

export interface Routines {
  /** Runs the daily check now, and returns what it found. */
  check(this: void): Promise<string[]>;
  stop(): Promise<void>;
}

/** The dispatcher's work beside rollouts: the Schedules, and a retirement workflow for each model that has a date. */
export function startRoutines(db: Database, client: Client, promptly: Promptly): Routines {
  let scheduled = false;
  const scheduling = repeat('set up schedules', 1000, async () => {
    if (!scheduled) await promptly(() => saveSchedules(client));
    scheduled = true;
  });

  // What each workflow was last told of. A signal too many does no harm, so this need not outlive the process.
  const told = new Map<string, string>();
  const telling = repeat('keep retirement timers', 1000, async () => {
    const wanted = await timersWanted(db);
    for (const id of new Set([...wanted.keys(), ...told.keys()])) {
      const facts = wanted.get(id);
      if (facts === told.get(id)) continue;
      const workflow = { workflowId: `retirement-${id}`, taskQueue: CONTROL_QUEUE, args: [id] };
      await promptly(() =>
        client.workflow.signalWithStart(RETIREMENT_WORKFLOW, { ...workflow, signal: CHANGED_SIGNAL }),
      );
      if (facts) told.set(id, facts);
      else told.delete(id);
    }
  });

  const stopping = new AbortController();
  let checks: Promise<unknown> = Promise.resolve();
  return {
    check() {
      // A signal for each check, since the client never removes the listeners that it adds.
      const check = runCheck(client, promptly, AbortSignal.any([stopping.signal]));
      checks = Promise.allSettled([checks, check]).then(() => {});
      return check;
    },
    async stop() {
      // A call that is still open when the connection closes would end the process.
      stopping.abort();
      await Promise.all([scheduling.stop(), telling.stop(), checks]);
    },
  };
}

/** For each model that has a date, a hash that changes when its workflow should look again. */
async function timersWanted(db: Database): Promise<Map<string, string>> {
  const today = dayOf(Date.now());
  const wanted = new Map<string, string>();
  for (const { id, uses, retiresOn, lastSafeStart } of modelsInUse(await loadUsage(db))) {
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

async function runCheck(client: Client, promptly: Promptly, stopping: AbortSignal): Promise<string[]> {
  const run = await promptly(() =>
    client.workflow.start<() => Promise<string[]>>(DAILY_WORKFLOW, {
      workflowId: `daily-check-${randomUUID()}`,
      taskQueue: CONTROL_QUEUE,
      workflowExecutionTimeout: CHECK_WITHIN_MS,
    }),
  );
  return client.withAbortSignal(stopping, () => client.withDeadline(Date.now() + CHECK_WITHIN_MS, () => run.result()));
}
