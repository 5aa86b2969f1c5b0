import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { isCancellation, ParentClosePolicy, startChild } from '@temporalio/workflow';
import { ROUTINE_WORKFLOWS, routineId } from '../temporal-config/names.ts';
import { control, online } from './activities.ts';

export interface RoutineRequest {
  suite: string;
  /** Oldest first. */
  days: string[];
}

/** Runs each minute on a Schedule, and starts what is due in each suite's own time zone. */
export async function startRoutines(): Promise<void> {
  for (const due of await control.dueRoutines(Date.now())) {
    const { routine, suite, period, days } = due;
    await startChild(ROUTINE_WORKFLOWS[routine], {
      workflowId: routineId(routine, suite, period),
      args: [{ suite, days } satisfies RoutineRequest],
      parentClosePolicy: ParentClosePolicy.ABANDON,
    }).catch((error: unknown) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
    if (routine !== 'arrivals') await control.markStarted(due);
  }
}

export function onlineDays({ suite, days }: RoutineRequest): Promise<void> {
  return loudly(suite, 'daily', async () => {
    let failure: unknown;
    for (const day of days) {
      try {
        await online.findReAsks({ suite, day });
        await online.judgeDay({ suite, day });
        await online.raiseAlerts({ suite, day });
      } catch (error) {
        if (isCancellation(error)) throw error;
        // A missed day is first in line for a week, so one that cannot be run must not hold up the rest.
        failure ??= error;
      }
    }
    if (failure) throw failure;
  });
}

export async function onlineDaily(request: RoutineRequest): Promise<void> {
  await onlineDays(request);
  await onlineBaseline(request);
}

export function onlineArrivals({ suite, days }: RoutineRequest): Promise<void> {
  return loudly(suite, 'arrivals', async () => {
    for (const day of days) await online.judgeArrivals({ suite, day });
    await online.raiseAlerts(latest({ suite, days }));
  });
}

/** Returns whether the baseline's runs are new, so that there is nothing yet to recheck. */
export function onlineBaseline(request: RoutineRequest): Promise<boolean> {
  return loudly(request.suite, 'baseline', async () => {
    await online.recalibrate(latest(request));
    return online.rerunBaseline(latest(request));
  });
}

/** Returns the lines of its note. */
export async function onlineWeekly(request: RoutineRequest): Promise<string[]> {
  const today = latest(request);
  const recheck = async (): Promise<void> => {
    if (!(await onlineBaseline(request))) await loudly(request.suite, 'weekly', () => online.recheckBaseline(today));
  };
  // People's work for the week does not wait on a model.
  await Promise.allSettled([recheck()]);
  return loudly(request.suite, 'weekly', async () => {
    await online.openAudit(today);
    return online.sendNote(today);
  });
}

function latest({ suite, days }: RoutineRequest): { suite: string; day: string } {
  return { suite, day: days.at(-1) ?? '' };
}

/** A routine that failed in silence would look like a day with nothing wrong. */
async function loudly<T>(suite: string, what: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!isCancellation(error)) await control.reportFailure(suite, what);
    throw error;
  }
}
