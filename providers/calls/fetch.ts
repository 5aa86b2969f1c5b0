import { type Dispatcher, request } from 'undici';
import { MAX_REPLY_BYTES } from '../reply.ts';
import { decodeBody } from './content-encoding.ts';
import { createDispatcher } from './dispatcher.ts';

/** Limits the size of whatever a provider or a target sends back. */
export const dispatcher = createDispatcher({ maxResponseSize: MAX_REPLY_BYTES });

const utf8 = new TextDecoder();

export async function readText({ body, headers }: Dispatcher.ResponseData): Promise<string> {
  return utf8.decode(decodeBody(Buffer.from(await body.arrayBuffer()), headers['content-encoding']));
}

/** A response whose body has been read already, and is available only through `text`. */
class BufferedResponse extends Response {
  override readonly text: () => Promise<string>;

  constructor(text: string, init: ResponseInit) {
    super(null, init);
    this.text = async () => text;
  }
}

/**
 * The `fetch` for the OpenAI client. Node's own spends more time on web streams than the rest of a call takes.
 * Reading the body here also puts it under the client's timeout.
 */
export async function leanFetch(
  url: string | URL | Request,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const reply = await request(url as string, {
    method,
    headers: headers instanceof Headers ? Object.fromEntries(headers) : (headers as Record<string, string>),
    body: body as string,
    signal,
    dispatcher,
  }).catch((error: Error) => {
    // A proxy's refusal comes as an abort, which the client would report as a timeout.
    throw error.name === 'AbortError' && !signal?.aborted ? new Error(error.message) : error;
  });
  const text = await readText(reply);
  const init = { status: reply.statusCode, headers: reply.headers as Record<string, string> };
  // The client reads an error's body itself, so that gets an ordinary response. It leaves a success to `asResponse`.
  return init.status < 300 ? new BufferedResponse(text, init) : new Response(text || null, init);
}
