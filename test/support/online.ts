import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import type { OnlineReport } from '../../api/online/views.ts';
import { dayOf, daysBefore } from '../../util/days.ts';
import { scriptedProvider, taggedText, wordJudge } from './provider.ts';
import { smallSuite } from './suite.ts';
import type { World } from './world.ts';

export const daysAgo = (days: number) => daysBefore(dayOf(Date.now()), days);

/** Fires the Schedule now. Earlier runs still wait on the virtual clock, so it must overlap them. */
export const runRoutines = (world: World) => world.temporal.schedule.getHandle('routines').trigger('ALLOW_ALL');

interface ChatOptions {
  /** Whether conversation `n` got a wrong answer. */
  wrong?: (n: number) => boolean;
  labelled?: boolean;
  time?: string;
  prefix?: string;
}

/** Conversations of one day and category, as `traffic import` takes them. */
export function chats(
  day: string,
  category: string,
  count: number,
  { wrong, labelled = true, time = '12:00', prefix = '' }: ChatOptions = {},
) {
  return Array.from({ length: count }, (_, n) => ({
    id: `${prefix}${category}-${Date.parse(day).toString(36)}-n${n}`,
    category: labelled ? category : undefined,
    at: Date.parse(`${day}T${time}Z`),
    messages: [
      { role: 'user' as const, content: `Live question ${n} about ${category}` },
      { role: 'assistant' as const, content: wrong?.(n) ? 'WRONG.' : 'Right.' },
    ],
  }));
}

/** A suite with its own provider and no rollout. */
export async function startOnlineSuite(
  world: World,
  config: object = {},
  files: object = {},
  suite = `shop-${randomUUID().slice(0, 8)}`,
) {
  const provider = await scriptedProvider((call) => (call.body.model.startsWith('judge') ? wordJudge(call) : 'Right.'));
  onTestFinished(provider.close);
  const root = world.as('root');
  const apply = (changes: object = {}, other: object = {}) =>
    root.apply(smallSuite(provider.url, { suite, ...config, ...changes }, { ...files, ...other }), 'For the test');
  await apply();
  const report = (days?: number) => root.get<OnlineReport>('/api/online', { suite, days });
  return {
    suite,
    provider,
    apply,
    report,
    async send(...groups: ReturnType<typeof chats>[]) {
      const all = groups.flat();
      for (let at = 0; at < all.length; at += 5000) await root.sendTraffic(all.slice(at, at + 5000), suite);
    },
    signal: (name: string, ids: string[]) =>
      root.post('/api/signals', { suite, signals: ids.map((conversation) => ({ conversation, name })) }),
    async run(day: string, to?: string) {
      await root.runRoutine('/api/online/days', { suite, day, to });
      return report(70);
    },
    weekly: () => root.runRoutine<string[]>('/api/online/weekly', { suite }),
    notices: async (kind: string) =>
      (await root.notices(suite))
        .filter((one) => one.kind === kind)
        .map(({ text }) => text)
        .reverse(),
    graded: () => provider.calls.filter((call) => taggedText(call, 'answer') !== undefined).length,
    classified: () => provider.calls.filter(({ body }) => body.messages[0].content.startsWith('Classify')).length,
  };
}
