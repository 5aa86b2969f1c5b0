import { z } from 'zod';
import type { OutgoingNotification } from './notification.ts';

export interface DeliveryFailure {
  /** Logged and stored, so it is made of codes. An error's message or a reply's body could repeat a secret. */
  reason: string;
  /** Trying again cannot help. */
  final?: boolean;
  /** How long the receiver wants to hear nothing. */
  pauseMs?: number;
}

export interface Channel {
  name: 'slack' | 'webhook' | 'email';
  /** The least time between two messages. */
  gapMs: number;
  /** Resolves with nothing once the message is taken, and rejects if no answer came. */
  send(message: OutgoingNotification, signal: AbortSignal): Promise<DeliveryFailure | undefined>;
}

const Coded = z.object({ code: z.string().regex(/^[A-Z][A-Z0-9_]*$/) });

/** One try, which never rejects and ends as soon as `stopping` aborts. */
export async function attemptDelivery(
  channel: Channel,
  message: OutgoingNotification,
  timeoutMs: number,
  stopping: AbortSignal,
): Promise<DeliveryFailure | undefined> {
  // Not `AbortSignal.timeout`, which Node 20 may collect as garbage before it fires.
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  try {
    return await channel.send(message, AbortSignal.any([timeout.signal, stopping]));
  } catch (error) {
    if (timeout.signal.aborted) return { reason: `no answer in ${timeoutMs / 1000} s` };
    return { reason: `the connection failed (${Coded.safeParse(error).data?.code ?? 'no code'})` };
  } finally {
    clearTimeout(timer);
  }
}
