import { once } from 'node:events';
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Agent, type Dispatcher, request } from 'undici';
import { parseJson } from '../models/message.ts';
import { type ChatRequest, endpointOf, providerRequest, type Release } from '../models/release.ts';
import { type Fault, type Reply, readCompletion } from '../models/reply.ts';
import { StreamReader } from '../models/stream.ts';
import { errorBody } from './errors.ts';

/** As long as OpenAI's own client waits, so that the gateway is never the one to give up first. */
const PATIENCE_MS = 600_000;
const NOT_PASSED_ON = ['connection', 'keep-alive', 'transfer-encoding', 'content-length', 'set-cookie', 'alt-svc'];

const dispatcher = new Agent({ headersTimeout: PATIENCE_MS, bodyTimeout: PATIENCE_MS });

export interface Delivered {
  reply: Reply | undefined;
  fault: Fault | undefined;
}

/** A provider's response, of which the app has seen nothing yet. */
export interface Upstream {
  /** Set when it is already plain that this is no answer. */
  failure?: 'error' | 'rejected';
  deliver(response: ServerResponse, headers: OutgoingHttpHeaders): Promise<Delivered>;
}

export async function callUpstream(release: Release, chat: ChatRequest, signal: AbortSignal): Promise<Upstream> {
  const endpoint = endpointOf(release);
  const body = JSON.stringify(providerRequest(release, chat));
  try {
    const upstream = await request(endpoint.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...endpoint.headers },
      body,
      dispatcher,
      signal,
    });
    const headers = Object.fromEntries(
      Object.entries(upstream.headers).filter(([name]) => !NOT_PASSED_ON.includes(name)),
    );
    if (upstream.statusCode === 200 && String(headers['content-type']).includes('text/event-stream')) {
      return streamed(headers, upstream.body, signal);
    }
    return whole(upstream.statusCode, headers, Buffer.from(await upstream.body.arrayBuffer()));
  } catch {
    const error = errorBody('upstream_unavailable', `The provider of ${release.model} did not answer.`);
    return whole(502, { 'content-type': 'application/json' }, Buffer.from(error));
  }
}

function whole(status: number, passed: OutgoingHttpHeaders, body: Buffer): Upstream {
  const reply = status === 200 ? readCompletion(parseJson(body.toString())) : undefined;
  const failure = reply ? undefined : status === 400 ? 'rejected' : 'error';
  return {
    failure,
    async deliver(response, headers) {
      response.writeHead(status, { ...passed, ...headers, 'content-length': body.length }).end(body);
      return { reply, fault: failure ?? reply?.fault };
    },
  };
}

function streamed(passed: OutgoingHttpHeaders, body: Dispatcher.ResponseData['body'], signal: AbortSignal): Upstream {
  return {
    async deliver(response, headers) {
      const reader = new StreamReader();
      response.writeHead(200, { ...passed, ...headers }).flushHeaders();
      try {
        for await (const bytes of body as AsyncIterable<Buffer>) {
          const room = response.write(bytes);
          reader.push(bytes);
          if (!room) await once(response, 'drain', { signal });
        }
      } catch {
        // What arrived before the break decides, below, whether the answer is whole.
      }
      const reply = reader.reply();
      // Clients take a stream that just stops for a finished answer.
      const cut = `\n\ndata: ${errorBody('upstream_cut_off', 'The stream from the provider ended before its answer did.')}\n\n`;
      response.end(reply || reader.carriedError ? undefined : cut);
      return { reply, fault: reply ? reply.fault : 'error' };
    },
  };
}
