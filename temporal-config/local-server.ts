/** Dynamic config of the local Temporal dev server. A configured server keeps its own. */
export const localDynamicConfig = {
  // By default even a 1 ms timer takes a second. These two together bring that under 50 ms.
  'history.timerProcessorMaxTimeShift': '5ms',
  'history.timerProcessorMaxPollRPS': 1000,
  // By default, a workflow whose task is lost again and again waits up to 10 minutes for the next.
  'history.workflowTaskRetryMaxInterval': '10s',
  // A local server should not report its version to Temporal.
  'frontend.enableServerVersionCheck': false,
} as const;
