import type { Context } from '@temporalio/activity';
import type { ActivityInterceptors } from '@temporalio/worker';
import { activityAttempts } from '../telemetry/metrics.ts';

export function countActivities({ info, cancellationSignal }: Context): ActivityInterceptors {
  const count = (outcome: string): void => activityAttempts.inc({ activity: info.activityType, outcome });
  return {
    inbound: {
      async execute(input, next) {
        try {
          const result = await next(input);
          count('ok');
          return result;
        } catch (error) {
          count(cancellationSignal.aborted ? 'cancelled' : 'failed');
          throw error;
        }
      },
    },
  };
}
