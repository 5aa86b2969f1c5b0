import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { Name } from '../../project/schema/config.ts';
import { type Delivery, enabledChannels, recentNotices } from '../../store/notices/deliveries.ts';
import { addNotice, type Notice } from '../../store/notices/notices.ts';
import { endpoint } from '../http/endpoint.ts';

export interface DeliveryView extends Pick<Delivery, 'channel' | 'state' | 'attempts' | 'failure'> {
  nextAttemptAt: string | null;
}

export interface NoticeView extends Pick<Notice, 'seq' | 'kind' | 'suite' | 'rolloutId' | 'text'> {
  at: string;
  /** One for each channel that was on when the notice was added. */
  deliveries: DeliveryView[];
}

export const noticeEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/notices',
      summary: 'List notices, newest first, with their delivery to each channel',
      action: 'read',
      input: z.object({ suite: Name.optional(), limit: z.coerce.number().int().min(1).max(1000).default(100) }),
    },
    async ({ db }, filter) => ({
      body: (await recentNotices(db, filter)).map(
        ({ key: _key, at, deliveries, ...notice }): NoticeView => ({
          ...notice,
          at: at.toISOString(),
          deliveries: deliveries.map(deliveryView),
        }),
      ),
    }),
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/notices/test',
      summary: 'Add a test notice, and name the channels that it goes to',
      action: 'administer',
      input: z.strictObject({ suite: Name.optional() }),
    },
    async ({ db }, { suite }) => {
      const text = 'This is a test of the channels. Nothing needs doing.';
      await addNotice(db, { key: `test:${randomUUID()}`, kind: 'test', suite, text });
      return { status: 201, body: { channels: await enabledChannels(db) } };
    },
  ),
];

function deliveryView({ channel, state, attempts, failure, dueAt }: Delivery): DeliveryView {
  return { channel, state, attempts, failure, nextAttemptAt: state === 'pending' ? dueAt.toISOString() : null };
}
