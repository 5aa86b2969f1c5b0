import { setTimeout as sleep } from 'node:timers/promises';
import { attemptDelivery, type Channel } from '../notify/channel.ts';
import { notificationFor } from '../notify/notification.ts';
import { NotifySettings } from '../notify/settings.ts';
import { startLoop } from '../runtime/background-loop.ts';
import { controlPool, type Database } from '../store/database.ts';
import {
  claimDelivery,
  type DueDelivery,
  enableChannel,
  freeChannelIn,
  giveUpOlderThan,
  recordDeliveryAttempt,
  setChannels,
} from '../store/notices/deliveries.ts';
import { log } from '../telemetry/log.ts';
import { InputError } from '../util/errors.ts';

const HOUR_MS = 3_600_000;
const GIVE_UP_MS = 72 * HOUR_MS;
const TIMING = { everyMs: 1000, timeoutMs: 15_000 };

/** 5 s, 15 s, 45 s and so on, up to 2 hours. */
const backoffMs = (attempts: number): number => Math.min(5000 * 3 ** attempts, 2 * HOUR_MS);

export function notifySettings(env: NodeJS.ProcessEnv): NotifySettings {
  const { data, error } = NotifySettings.safeParse(env);
  if (data) return data;
  throw new InputError(error.issues.map(({ path, message }) => `${String(path[0])} ${message}.`).join('\n'));
}

/** Delivers notices from PostgreSQL alone, with a loop for each channel, so that none waits for another. */
export async function startDelivery(
  database: Database,
  { channels, publicUrl = '' }: NotifySettings,
  { everyMs, timeoutMs } = TIMING,
): Promise<{ stop(): Promise<void> }> {
  if (channels.length > 0 && !publicUrl)
    throw new InputError(
      "CHANGEOVER_PUBLIC_URL must be set to the API's URL, so that a notice can link to its evidence.",
    );
  const db = controlPool(database);
  const stopping = new AbortController();
  const { signal } = stopping;

  const deliver = async (channel: Channel, due: DueDelivery): Promise<void> => {
    const failure = await attemptDelivery(channel, notificationFor(due.id, due, publicUrl), timeoutMs, signal);
    // A shutdown is not the channel's failure, so no attempt is counted and another worker may retry at once.
    if (failure && signal.aborted) return freeChannelIn(db, channel.name, channel.gapMs);
    const { reason = null, final, pauseMs = 0 } = failure ?? {};
    const state = !failure ? 'delivered' : final ? 'given_up' : 'pending';
    if (failure) log.warn({ channel: channel.name, notice: due.seq, reason, state }, 'a notice was not delivered');
    await recordDeliveryAttempt(db, due.id, {
      state,
      failure: reason,
      retryMs: Math.max(backoffMs(due.attempts), pauseMs),
    });
    await freeChannelIn(db, channel.name, Math.max(channel.gapMs, pauseMs));
  };

  const drain = async (channel: Channel): Promise<void> => {
    // A worker that lacks this channel may have turned it off.
    await enableChannel(db, channel.name);
    while (!signal.aborted) {
      const due = await claimDelivery(db, channel.name, 2 * TIMING.timeoutMs);
      if (!due) return;
      await deliver(channel, due);
      await sleep(channel.gapMs, undefined, { signal }).catch(() => {});
    }
  };

  const giveUp = async (): Promise<void> => {
    for (const { channel, noticeSeq } of await giveUpOlderThan(db, GIVE_UP_MS))
      log.warn({ channel, notice: noticeSeq }, 'gave up on a notice');
  };

  const names = channels.map(({ name }) => name);
  await setChannels(db, names);
  await giveUp();
  const loops = [
    startLoop('give up on old notices', 60 * everyMs, giveUp),
    ...channels.map((channel) => startLoop(`deliver notices by ${channel.name}`, everyMs, () => drain(channel))),
  ];
  return {
    async stop() {
      stopping.abort();
      await Promise.all(loops.map((loop) => loop.stop()));
    },
  };
}
