import type { ServerResponse } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RetryingClient } from '../../../providers/calls/retrying-client.ts';
import { scriptedProvider } from '../../support/provider.ts';

// undici keeps one timer for all its requests, so the clock is replaced before the first, in a file of its own.
vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });

test.for<[string, number, boolean, object]>([
  ['8 minutes is waited for', 8, false, { reply: 'done' }],
  ['8 minutes after its headers is waited for', 8, true, { reply: 'done' }],
  ['11 minutes is given up', 11, false, { kind: 'unavailable' }],
])('a call that is silent for %s', async ([, minutes, headersFirst, result]) => {
  let arrive: (response: ServerResponse) => void;
  const arrived = new Promise<ServerResponse>((resolve) => {
    arrive = resolve;
  });
  const provider = await scriptedProvider((_call, response) => {
    if (headersFirst) response.flushHeaders();
    arrive(response);
    // A second attempt gets another reply.
    provider.script = () => 'again';
  });
  onTestFinished(async () => {
    await Promise.all([provider.close(), vi.runOnlyPendingTimersAsync()]);
  });
  const sent = new RetryingClient({ url: provider.url, headers: {} }, (reply) => ({ reply })).send(
    {},
    { retry: false },
  );
  const response = await arrived;
  await vi.advanceTimersByTimeAsync(minutes * 60_000);
  response.end('"done"');
  await vi.advanceTimersByTimeAsync(1000);
  expect(await sent).toMatchObject(result);
});
