import { expect, test } from 'vitest';
import { sendTraffic } from '../../../examples/simulator/traffic.ts';
import { textOf } from '../../../providers/message.ts';
import { grocery, recordTraffic } from '../../support/grocery.ts';

test('plays an app: whole conversations with follow-ups, tools and contact details', async () => {
  const { assistant, suite } = await grocery();
  const { counts, recorded } = await recordTraffic(assistant('large-2026-11'), 200);
  const share = (has: (one: (typeof recorded)[number]) => unknown) => recorded.filter(has).length / recorded.length;

  expect(counts).toEqual({ conversations: recorded.length, errors: 0 });
  for (const { headers, request, messages } of recorded) {
    expect(headers.authorization).toBe('Bearer app-token');
    expect(request).toEqual({ model: 'app-assistant', messages: expect.anything(), max_tokens: 400, temperature: 0.3 });
    expect(messages[0]?.role).toBe('user');
    expect(messages.at(-1)).toMatchObject({ role: 'assistant', content: expect.any(String) });
  }
  expect(share(({ headers }) => headers['x-category'])).toBeCloseTo(0.9, 1);
  expect(share(({ messages }) => messages.some(({ role }) => role === 'tool'))).toBeGreaterThan(0.2);
  expect(share(({ messages }) => messages.filter((one) => one.role === 'assistant' && one.content)[1])).toBeGreaterThan(
    0.2,
  );
  expect(share(({ messages }) => /@example\.com|\+44/.test(JSON.stringify(messages)))).toBeGreaterThan(0.05);

  const golden = new Set(suite.cases.map(({ input }) => input));
  expect(share(({ messages }) => messages.some((message) => golden.has(textOf(message))))).toBeLessThan(0.1);
});

test('never reuses a conversation id, even with the same seed', async () => {
  const baseline = (await grocery()).assistant('large-2026-06');
  const recorded = [...(await recordTraffic(baseline, 5)).recorded, ...(await recordTraffic(baseline, 5)).recorded];
  expect(new Set(recorded.map(({ headers }) => headers['x-conversation-id'])).size).toBe(recorded.length);
});

test('counts refused conversations as errors, and keeps to its rate', async () => {
  // The provider stands in for a gateway that does not know the suite.
  const gatewayUrl = (await grocery()).url.replace(/\/v1$/, '');
  const started = performance.now();
  const counts = await sendTraffic({
    gatewayUrl,
    token: 't',
    suite: 'none',
    perSecond: 20,
    signal: AbortSignal.timeout(300),
  });
  expect(counts.conversations).toBe(0);
  expect(counts.errors).toBeGreaterThan(0);
  expect(counts.errors).toBeLessThanOrEqual(2 + (performance.now() - started) / 50);
});
