import { z } from 'zod';
import { Name } from '../../project/schema/config.ts';
import { ConversationRow } from '../../project/schema/conversation.ts';
import { recordAudit } from '../../store/audit.ts';
import { suiteNames } from '../../store/suites/suites.ts';
import { deleteConversations } from '../../store/traffic/deletion.ts';
import { countTraffic, lossesOf, type TrafficCount } from '../../store/traffic/stats.ts';
import { storedId } from '../../traffic/labels.ts';
import { failFast } from '../../util/fail-fast.ts';
import { groupBy } from '../../util/lists.ts';
import { endpoint } from '../http/endpoint.ts';
import { chooseSuite } from '../suites/lookup.ts';
import { coverageEndpoint } from './coverage.ts';
import { ingestConversations, requireIntake } from './ingest.ts';

export const TrafficStats = z
  .object({
    conversations: z.number(),
    /** Requests and spans that were seen but not stored, plus conversations that have lost text. */
    dropped: z.number(),
    droppedBecause: z.record(z.string(), z.number()),
    sources: z.record(z.string(), z.number()),
    categories: z.record(z.string(), z.number()),
    /** How many calls were stored while their suite had a prompt, and how many of those used one. */
    prompts: z.object({ calls: z.number(), recognised: z.number() }),
    lastAt: z.iso.datetime().nullable(),
  })
  .meta({ id: 'TrafficStats' });
export type TrafficStats = z.infer<typeof TrafficStats>;

/** `dropped` is always 0, since a request is stored whole or refused. */
export const StoredTraffic = z.object({ conversations: z.number(), dropped: z.number() });
export type StoredTraffic = z.infer<typeof StoredTraffic>;

export const DeletedTraffic = z.object({ deleted: z.number() });
export type DeletedTraffic = z.infer<typeof DeletedTraffic>;

export const trafficEndpoints = [
  endpoint(
    {
      method: 'post',
      path: '/api/traffic',
      summary: 'Store whole conversations, redacted. One that is sent again replaces the one with its id',
      action: 'send',
      maxBody: '32mb',
      input: z.strictObject({ suite: Name.optional(), conversations: failFast(z.array(ConversationRow).max(5000), 1) }),
      reply: StoredTraffic,
    },
    async ({ db, caller }, { suite, conversations }) => {
      const intake = await requireIntake(db, suite, caller.suites);
      await ingestConversations(db, intake, conversations);
      return { body: { conversations: conversations.length, dropped: 0 } };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/traffic',
      summary: 'Count what is stored, and what was dropped',
      action: 'read',
      input: z.object({ suite: Name.optional() }),
      reply: TrafficStats,
    },
    async ({ db }, { suite }) => {
      const names = await suiteNames(db);
      const suites = suite ? [chooseSuite(names, suite)] : names;
      const [counts, recordedLosses] = await Promise.all([countTraffic(db, suites), lossesOf(db, suites)]);
      const textLosses = counts.flatMap(({ textLost: count }) => (count > 0 ? { reason: 'text_lost', count } : []));
      const losses = [...recordedLosses, ...textLosses];
      const sum = (rows: { count: number }[]): number => rows.reduce((total, { count }) => total + count, 0);
      const sumBy = <T extends { count: number }>(rows: T[], by: (row: T) => string): Record<string, number> =>
        Object.fromEntries([...groupBy(rows, by)].map(([key, group]) => [key, sum(group)]));
      const stats: TrafficStats = {
        conversations: sum(counts),
        dropped: sum(losses),
        droppedBecause: sumBy(losses, ({ reason }) => reason),
        sources: sumBy(counts, ({ source }) => source),
        categories: sumBy(counts, ({ category }) => category ?? '(not given)'),
        prompts: {
          calls: counts.reduce((total, { comparedCalls }) => total + comparedCalls, 0),
          recognised: counts.reduce((total, { promptedCalls }) => total + promptedCalls, 0),
        },
        lastAt: latestTime(counts),
      };
      return { body: stats };
    },
  ),

  coverageEndpoint,

  endpoint(
    {
      method: 'post',
      path: '/api/traffic/delete',
      summary: "Delete one conversation, or all of a user's, with their replays. With no suite named, in every suite",
      action: 'administer',
      input: z
        .strictObject({
          suite: Name.optional(),
          conversation: z.string().min(1).optional(),
          user: z.string().min(1).optional(),
        })
        .refine(
          ({ conversation, user }) => (conversation === undefined) !== (user === undefined),
          'give either a conversation or a user',
        ),
      reply: DeletedTraffic,
    },
    async ({ db, caller }, { suite, conversation, user = '' }) => {
      let deleted = 0;
      for (const name of suite ? [suite] : await suiteNames(db)) {
        const { redactor } = await requireIntake(db, name);
        const filter = conversation ? { id: storedId(conversation, redactor) } : { user: redactor.digest(user) };
        const count = await deleteConversations(db, name, filter);
        await recordAudit(db, caller.name, 'traffic.delete', name, { ...filter, count });
        deleted += count;
      }
      return { body: { deleted } };
    },
  ),
];

function latestTime(counts: TrafficCount[]): string | null {
  return counts.length === 0
    ? null
    : new Date(counts.reduce((most, { last }) => Math.max(most, last.getTime()), 0)).toISOString();
}
