import { Webhook } from 'standardwebhooks';
import type { Channel, DeliveryFailure } from './channel.ts';
import { postJson } from './post.ts';

const GONE: DeliveryFailure = { reason: 'HTTP 410: the endpoint is off until the worker restarts', final: true };

/** An endpoint that follows Standard Webhooks. Every secret signs, so that one can be rotated with no gap. */
export function webhookChannel(url: string, secrets: string[]): Channel {
  const signers = secrets.map((secret) => new Webhook(secret));
  let isGone = false;
  return {
    name: 'webhook',
    gapMs: 0,
    async send({ id, kind, at, ...data }, signal) {
      if (isGone) return GONE;
      const body = JSON.stringify({ type: `notice.${kind}`, timestamp: at, data });
      // Receivers refuse an old signature, so each attempt is signed anew.
      const now = new Date();
      const headers = {
        'webhook-id': id,
        'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
        'webhook-signature': signers.map((signer) => signer.sign(id, now, body)).join(' '),
      };
      return postJson(url, { body, headers, signal }, async ({ status, failure }) => {
        isGone = status === 410;
        if (isGone) return GONE;
        return status >= 200 && status < 300 ? undefined : failure;
      });
    },
  };
}
