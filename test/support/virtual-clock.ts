// A workflow interceptor that lets days pass at once on a real Temporal server, which cannot skip time itself.
// Timers are held until no activity is running, and fire in order up to a horizon that the test moves by signal.
import { defaultPayloadConverter } from '@temporalio/common';
import { condition, defineQuery, defineSignal, setHandler, type WorkflowInterceptors } from '@temporalio/workflow';

export function interceptors(): WorkflowInterceptors {
  const RealDate = Date;
  let clock = { offset: 0, horizon: 0 };
  const now = () => RealDate.now() + clock.offset;
  const timers = new Set<{ due: number }>();
  let running = 0;
  const earliest = () => Math.min(...[...timers].map(({ due }) => due));

  return {
    inbound: [
      {
        execute(input, next) {
          if (input.headers.clock) clock = defaultPayloadConverter.fromPayload(input.headers.clock);
          globalThis.Date = class extends RealDate {
            static override now = now;
          } as DateConstructor;
          // Lets every timer that falls due within `ms` fire.
          setHandler(defineSignal<[number]>('advance'), (ms) => {
            clock.horizon = now() + ms;
          });
          // Jumps the clock without firing the timers on the way, as if no worker had been running.
          setHandler(defineSignal<[number]>('skip'), (ms) => {
            clock.offset += ms;
            clock.horizon = now();
          });
          setHandler(defineQuery('clock'), () => ({
            now: now(),
            idle: running === 0 && timers.size > 0 && earliest() > clock.horizon,
          }));
          return next(input);
        },
      },
    ],
    outbound: [
      {
        scheduleActivity(input, next) {
          running++;
          return next(input).finally(() => running--);
        },
        async startTimer(input, next) {
          const timer = { due: now() + input.durationMs };
          timers.add(timer);
          try {
            await condition(() => running === 0 && timer.due === earliest() && timer.due <= clock.horizon);
            await next({ ...input, durationMs: 1 });
            clock.offset += Math.max(0, timer.due - now());
          } finally {
            timers.delete(timer);
          }
        },
        continueAsNew: (input, next) =>
          next({ ...input, headers: { clock: defaultPayloadConverter.toPayload(clock) } }),
      },
    ],
  };
}
