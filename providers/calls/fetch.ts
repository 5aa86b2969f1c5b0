import { Agent, request } from 'undici';
import { MAX_REPLY_BYTES } from '../reply.ts';

/** For whatever a provider or a target sends back. */
export const dispatcher = new Agent({ maxResponseSize: MAX_REPLY_BYTES });

/**
 * The `fetch` that the OpenAI client is given. Node's own spends more on web streams than all the rest of a call does,
 * and the client asks no more of a response than this. Reading the body here also puts it under the client's timeout.
 */
export async function leanFetch(
  url: string | URL | Request,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const reply = await request(url as string, {
    method,
    headers: headers as Headers,
    body: body as string,
    signal,
    dispatcher,
  });
  const text = await reply.body.text();
  const { statusCode: status } = reply;
  const lean: Partial<Response> = {
    status,
    ok: status >= 200 && status < 300,
    headers: new Headers(reply.headers as Record<string, string>),
    text: async () => text,
  };
  return lean as Response;
}
