import type { ScheduleOptions } from '@temporalio/client';
import { CONTROL_QUEUE, DAILY_WORKFLOW, ROUTINES_SCHEDULE, ROUTINES_WORKFLOW } from './names.ts';

/** The API creates or updates each of these when it starts. Times are UTC. */
export const SCHEDULES: ScheduleOptions[] = [
  {
    scheduleId: 'daily-check',
    spec: { calendars: [{ hour: 6 }] },
    // With the default window of a year, every day that Temporal was down would be made up for.
    policies: { catchupWindow: '23h', overlap: 'SKIP' },
    action: {
      type: 'startWorkflow',
      workflowType: DAILY_WORKFLOW,
      taskQueue: CONTROL_QUEUE,
      // A run that no worker takes up gives way to the next day's.
      workflowExecutionTimeout: '23h',
    },
  },
  {
    scheduleId: ROUTINES_SCHEDULE,
    spec: { intervals: [{ every: '1m' }] },
    // A run lasts an hour, and the minutes in between are skipped. So if it ends early, the next starts within a minute.
    // Each run works out all that is due, so a missed one needs no making up.
    policies: { catchupWindow: '1m', overlap: 'SKIP' },
    action: {
      type: 'startWorkflow',
      workflowType: ROUTINES_WORKFLOW,
      taskQueue: CONTROL_QUEUE,
      workflowExecutionTimeout: '70m',
    },
  },
];
