import { z } from 'zod';
import { sinceWrongSplit } from '../../evals/canary/gate-data.ts';
import { canaryTimeseries, type TimeseriesPoint } from '../../evals/canary/timeseries.ts';
import type { Grade } from '../../evals/judge/judge.ts';
import type { ConversationReplay } from '../../evals/shadow/replay.ts';
import { Name } from '../../project/schema/config.ts';
import type { Message } from '../../providers/message.ts';
import { evidenceOf } from '../../store/rollouts/evidence.ts';
import { lookTimes, scoredConversations } from '../../store/samples/details.ts';
import { talliesOf } from '../../store/samples/samples.ts';
import { configByVersion } from '../../store/suites/suites.ts';
import { type TranscriptEntry, transcriptMessages, transcriptOf } from '../../traffic/transcript.ts';
import { endpoint } from '../http/endpoint.ts';
import { type PairView, turnsOfPair } from './shadow-pairs.ts';
import { requireRollout } from './status.ts';
import { loadFlips } from './suite-examples.ts';

// The text and the figures behind a rollout's verdicts, looked up when someone asks.

const Page = z.object({
  category: Name.optional(),
  offset: z.coerce.number().int().min(0).max(1_000_000).default(0),
  limit: z.coerce.number().int().min(1).max(100).default(5),
});

export interface Paged<Row> {
  total: number;
  rows: Row[];
}

export interface FailureView {
  conversation: string;
  category: string | null;
  calls: TranscriptEntry[];
  messages: Message[];
  reasons: string[];
}

export type TimeseriesView = Record<string, (TimeseriesPoint & { at: string })[]>;

export const evidenceDetailEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/rollouts/:id/flips',
      summary: "The golden cases whose result changed, with each release's answer. None is held out",
      action: 'read',
      input: Page.extend({ kind: z.enum(['broken', 'fixed', 'flaky']).default('broken') }),
    },
    async ({ db, id }, wanted) => ({ body: await loadFlips(db, await requireRollout(db, id), wanted) }),
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/rollouts/:id/pairs',
      summary:
        "The shadow's conversations, with both releases' answers, the writes that differed and the judge's reasons",
      action: 'read',
      input: Page.extend({ outcome: z.enum(['loss', 'win', 'tie', 'writes', 'side_loss']).default('loss') }),
    },
    async ({ db, id }, wanted) => {
      const { total, rows } = await scoredConversations<ConversationReplay>(
        db,
        { rollout: await requireRollout(db, id), step: 'shadow' },
        wanted,
      );
      const pairs = rows.map(({ id: conversation, category, outcome, calls, detail }) => ({
        conversation,
        category,
        outcome,
        ...turnsOfPair(conversation, calls, detail),
      }));
      return { body: { total, rows: pairs } satisfies Paged<PairView> };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/rollouts/:id/failures',
      summary:
        "The canary's conversations that the candidate failed, with the judge's reasons, or those with an error, that the app left, or that were unseen",
      action: 'read',
      input: Page.extend({ outcome: z.enum(['fail', 'error', 'abandoned', 'unseen']).default('fail') }),
    },
    async ({ db, id }, wanted) => {
      const sample = { rollout: await requireRollout(db, id), step: 'canary' as const };
      const { total, rows } = await scoredConversations<Partial<Grade>>(db, sample, wanted);
      const failures = rows.map(({ id: conversation, category, calls, detail }): FailureView => {
        const entries = transcriptOf(calls);
        return {
          conversation,
          category,
          calls: entries,
          messages: transcriptMessages(entries),
          reasons: detail.reasons ?? [],
        };
      });
      return { body: { total, rows: failures } satisfies Paged<FailureView> };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/rollouts/:id/course',
      summary: "The canary's difference from the baseline in each category, look by look, with its band",
      action: 'read',
      input: z.object({}),
    },
    async ({ db, id }) => {
      const rollout = await requireRollout(db, id);
      const sample = { rollout, step: 'canary' as const };
      const [tallies, evidence, times, config] = await Promise.all([
        talliesOf(db, sample),
        evidenceOf(db, [rollout.id]),
        lookTimes(db, sample),
        configByVersion(db, rollout.versionId),
      ]);
      const courses = Object.entries(canaryTimeseries(sinceWrongSplit(tallies, evidence), config.categories));
      const timed = courses.map(([name, points]) => [
        name,
        points.map((point) => ({ ...point, at: times[point.look] ?? '' })),
      ]);
      return { body: Object.fromEntries(timed) as TimeseriesView };
    },
  ),
];
