import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ChildWorkflowCancellationType,
  type ChildWorkflowHandle,
  ParentClosePolicy,
  patched,
  startChild,
  type Workflow,
} from '@temporalio/workflow';
import type { DueRoutine } from '../evals/online/schedule.ts';
import { ROUTINE_WORKFLOWS, routineId } from '../temporal-config/names.ts';
import { control } from './activities.ts';
import { eachMinute } from './each-minute.ts';
import type { RoutineRequest } from './online.ts';

/** Started by a Schedule. Each minute it starts the routines that are due, by each suite's own time zone. */
export async function startRoutines(): Promise<void> {
  // The suites whose `arrivals` workflow is running. It is due every minute, and repeats by itself.
  const watched = new Set<string>();
  const startDue = async (): Promise<void> => {
    for (const due of await control.dueRoutines(Date.now())) {
      if (due.routine !== 'arrivals') {
        await startRoutine(due);
        await control.markStarted(due);
      } else if (!watched.has(due.suite)) {
        const child = await startRoutine(due);
        if (!child) continue;
        watched.add(due.suite);
        void Promise.allSettled([child.result()]).then(() => watched.delete(due.suite));
      }
    }
  };
  await startDue();
  if (patched('repeat-each-minute')) await eachMinute(startDue);
}

/** Gives undefined if the routine is already running. */
async function startRoutine({
  routine,
  suite,
  period,
  days,
}: DueRoutine): Promise<ChildWorkflowHandle<Workflow> | undefined> {
  try {
    return await startChild(ROUTINE_WORKFLOWS[routine], {
      workflowId: routineId(routine, suite, period),
      args: [{ suite, days, repeat: routine === 'arrivals' } satisfies RoutineRequest],
      // A routine outlives this workflow, whether this one ends or is cancelled.
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
    });
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}
