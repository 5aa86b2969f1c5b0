import { z } from 'zod';
import type { OutgoingNotification } from './notification.ts';

export interface DeliveryFailure {
  /** This is logged and stored, so it holds only codes. An error's message or a reply's body could contain a secret. */
  reason: string;
  /** Trying again cannot help. */
  final?: boolean;
  /** How long the receiver has asked us to wait before the next message. */
  pauseMs?: number;
}

export interface Channel {
  name: 'slack' | 'webhook' | 'email';
  /** The minimum time between two messages. */
  gapMs: number;
  /** Resolves with undefined once the receiver accepts the message, and rejects if it did not answer. */
  send(message: OutgoingNotification, signal: AbortSignal): Promise<DeliveryFailure | undefined>;
}

const ErrorWithCode = z.object({ code: z.string().regex(/^[A-Z][A-Z0-9_]*$/) });

/** Makes one attempt. It never rejects, and ends as soon as `stopping` aborts. */
export async function attemptDelivery(
  channel: Channel,
  message: OutgoingNotification,
  timeoutMs: number,
  stopping: AbortSignal,
): Promise<DeliveryFailure | undefined> {
  // `AbortSignal.timeout` is avoided, since Node 20 may garbage-collect it before it fires.
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  try {
    return await channel.send(message, AbortSignal.any([timeout.signal, stopping]));
  } catch (error) {
    if (timeout.signal.aborted) return { reason: `no answer in ${timeoutMs / 1000} s` };
    return { reason: `the connection failed (${ErrorWithCode.safeParse(error).data?.code ?? 'no code'})` };
  } finally {
    clearTimeout(timer);
  }
}
