import type { IncomingHttpHeaders } from 'node:http';
import type { Transform } from 'node:stream';
import type { Dispatcher } from 'undici';
import { createDecoder } from '../providers/calls/content-encoding.ts';
import { MAX_REPLY_BYTES } from '../providers/reply.ts';
import type { RequestBody } from '../providers/wires/apply.ts';
import { BridgeStream, bridgeReply } from '../providers/wires/bridge.ts';

// Stages between a provider's bytes and `UpstreamCall`, which then sees a plain reply in the app's own API.

const NO_BYTES = Buffer.alloc(0);

type Controller = Dispatcher.DispatchController;

/** The part of undici's handler interface that the gateway uses. */
export interface ReplyHandler {
  onRequestStart(controller: Controller): void;
  onResponseStart(controller: Controller, status: number, headers: IncomingHttpHeaders): void;
  onResponseData(controller: Controller, chunk: Buffer): void;
  onResponseEnd(controller: Controller): void;
  onResponseError(): void;
}

export function isEventStream(status: number, headers: IncomingHttpHeaders): boolean {
  return status === 200 && String(headers['content-type']).includes('text/event-stream');
}

/** Decompresses a reply as it arrives. The gateway asks for no compression, but some proxies apply it anyway. */
export class DecodingHandler implements ReplyHandler {
  readonly #next: ReplyHandler;
  #decoder?: Transform;
  #failed = false;

  constructor(next: ReplyHandler) {
    this.#next = next;
  }

  onRequestStart(controller: Controller): void {
    this.#next.onRequestStart(controller);
  }

  onResponseStart(controller: Controller, status: number, headers: IncomingHttpHeaders): void {
    this.#decoder = createDecoder(headers['content-encoding']);
    if (this.#decoder) {
      delete headers['content-encoding'];
      this.#passOn(this.#decoder, controller);
    }
    this.#next.onResponseStart(controller, status, headers);
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (this.#decoder) this.#decoder.write(chunk);
    else this.#next.onResponseData(controller, chunk);
  }

  onResponseEnd(controller: Controller): void {
    if (this.#decoder) this.#decoder.end();
    else this.#next.onResponseEnd(controller);
  }

  onResponseError(): void {
    if (this.#failed) return;
    this.#failed = true;
    this.#decoder?.destroy();
    this.#next.onResponseError();
  }

  #passOn(decoder: Transform, controller: Controller): void {
    // Decoding can outlast the request, and undici reports no abort of a request that has ended.
    const fail = (error: Error): void => {
      controller.abort(error);
      this.onResponseError();
    };
    let size = 0;
    decoder
      .on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_REPLY_BYTES) return fail(new Error('The reply is too large.'));
        if (!this.#failed) this.#next.onResponseData(controller, chunk);
        if (controller.aborted) this.onResponseError();
      })
      .on('end', () => this.#next.onResponseEnd(controller))
      .on('error', fail);
  }
}

/** Translates a reply on Responses into the Chat Completions reply to `request`. */
export class BridgeHandler implements ReplyHandler {
  readonly #next: ReplyHandler;
  readonly #request: RequestBody;
  #stream?: BridgeStream;
  /** Any other reply is held whole, since its status can change in translation. */
  #whole?: { status: number; headers: IncomingHttpHeaders; chunks: Buffer[] };

  constructor(next: ReplyHandler, request: RequestBody) {
    this.#next = next;
    this.#request = request;
  }

  onRequestStart(controller: Controller): void {
    this.#next.onRequestStart(controller);
  }

  onResponseStart(controller: Controller, status: number, headers: IncomingHttpHeaders): void {
    if (isEventStream(status, headers)) {
      this.#stream = new BridgeStream(this.#request);
      this.#next.onResponseStart(controller, status, headers);
    } else this.#whole = { status, headers, chunks: [] };
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    this.#whole?.chunks.push(chunk);
    // An empty chunk is passed on too, so that a reply that never ends is noticed.
    this.#next.onResponseData(controller, this.#stream?.push(chunk) ?? NO_BYTES);
  }

  onResponseEnd(controller: Controller): void {
    if (this.#whole) {
      const { status, headers, chunks } = this.#whole;
      const reply = bridgeReply({ status, text: Buffer.concat(chunks).toString() });
      if (status === 200) headers['content-type'] = 'application/json';
      this.#next.onResponseStart(controller, reply.status, headers);
      this.#next.onResponseData(controller, Buffer.from(reply.text));
    } else if (this.#stream) this.#next.onResponseData(controller, this.#stream.end());
    this.#next.onResponseEnd(controller);
  }

  onResponseError(): void {
    this.#next.onResponseError();
  }
}
