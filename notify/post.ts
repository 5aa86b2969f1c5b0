import { Agent, request } from 'undici';
import type { DeliveryFailure } from './channel.ts';

const OVERLOADED = [429, 502, 504];
const DEFAULT_PAUSE_MS = 5000;
const MAX_PAUSE_MS = 3_600_000;
const MAX_REPLY_CHARS = 1000;

interface HttpReply {
  status: number;
  /** The failure to return if the reply is not a success and is worth retrying. */
  failure: DeliveryFailure;
  /** The start of the body. */
  text(this: void): Promise<string>;
}

/** Posts JSON, follows no redirect, and lets `read` say what the reply means. */
export async function postJson(
  url: string,
  { body, headers, signal }: { body: string; headers?: Record<string, string>; signal: AbortSignal },
  read: (reply: HttpReply) => Promise<DeliveryFailure | undefined>,
): Promise<DeliveryFailure | undefined> {
  // Each request gets its own agent, since a request's signal cannot abort a connection that is still being opened.
  const dispatcher = new Agent({ connect: { signal } });
  try {
    const reply = await request(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body,
      signal,
      dispatcher,
    });
    // An unread body emits an error when the agent is destroyed.
    reply.body.on('error', () => {});
    const status = reply.statusCode;
    const pauseMs = pauseMsFor(status, String(reply.headers['retry-after']));
    return await read({ status, failure: { reason: `HTTP ${status}`, pauseMs }, text: () => readStart(reply.body) });
  } finally {
    await dispatcher.destroy();
  }
}

function pauseMsFor(status: number, retryAfter: string): number {
  const ms = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  if (ms >= 0) return Math.min(ms, MAX_PAUSE_MS);
  return OVERLOADED.includes(status) ? DEFAULT_PAUSE_MS : 0;
}

async function readStart(body: AsyncIterable<Buffer>): Promise<string> {
  let text = '';
  for await (const chunk of body) {
    text += chunk.toString();
    if (text.length > MAX_REPLY_CHARS) break;
  }
  return text.trim();
}
