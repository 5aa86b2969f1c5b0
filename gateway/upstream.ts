import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Agent, type Dispatcher } from 'undici';
import type { Release } from '../models/release.ts';
import { MAX_REPLY_BYTES } from '../models/reply.ts';
import type { Arm } from '../models/route.ts';
import type { Api } from '../providers/wires/apply.ts';
import { endpointOf, type RawReply, WIRES } from '../providers/wires/index.ts';
import { errorOf } from './errors.ts';
import { restoreLongNumbers } from './numbers.ts';

/** As long as OpenAI's own client waits, so that the gateway is never the one to give up first. */
const PATIENCE_MS = 600_000;
/** Each look for a stream's first event reads all that is held, so a stream that has none is held only so far. */
const MAX_HELD = { chunks: 1000, bytes: 2 ** 20 };
const NOT_PASSED_ON = new Set([
  'connection',
  'keep-alive',
  'transfer-encoding',
  'content-length',
  'set-cookie',
  'alt-svc',
]);

/** Clients take a stream that just stops for a finished answer, so this is added to it. */
const CUT_OFF = errorOf('upstream_cut_off', 'The stream from the provider ended before its answer did.');

const dispatcher = new Agent({ headersTimeout: PATIENCE_MS, bodyTimeout: PATIENCE_MS });

export interface Forwarding {
  api: Api;
  release: Release;
  arm: Arm;
  body: string;
  /** Holds a stream back until its first event is known not to be an error, so that another release can still answer. */
  wary: boolean;
}

/**
 * One call to a provider. A stream goes to the app as it arrives. Any other reply is held, for the caller to `deliver` or
 * to pass over. It uses undici's handler interface, which needs no stream object.
 */
export class Upstream implements Dispatcher.DispatchHandler, RawReply {
  status = 502;
  streamed = false;
  text = '';
  /** Whether the app left before the reply had ended. */
  abandoned = false;
  /** When a stream's first token reached the app, by `performance.now`. */
  firstTokenAt?: number;
  readonly ended: Promise<this>;
  readonly #forwarding: Forwarding;
  readonly #response: ServerResponse;
  #headers: OutgoingHttpHeaders = {};
  #chunks: Buffer[] = [];
  #size = 0;
  #body: Buffer = Buffer.alloc(0);
  #controller?: Dispatcher.DispatchController;
  #end: (upstream: this) => void = () => {};

  constructor(forwarding: Forwarding, response: ServerResponse) {
    this.#forwarding = forwarding;
    this.#response = response;
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    const { origin, path, headers } = addressOf(forwarding);
    this.abandoned = response.destroyed;
    response.on('close', this.#abandon);
    dispatcher.dispatch({ origin, path, headers, method: 'POST', body: restoreLongNumbers(forwarding.body) }, this);
  }

  readonly #abandon = (): void => {
    this.abandoned = true;
    this.#controller?.abort(new Error('The app left.'));
  };

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.abandoned) this.#abandon();
  }

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    this.status = status;
    this.streamed = status === 200 && String(headers['content-type']).includes('text/event-stream');
    for (const name in headers) if (!NOT_PASSED_ON.has(name)) this.#headers[name] = headers[name];
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#size += chunk.length;
    if (this.#size > MAX_REPLY_BYTES) return controller.abort(new Error('The reply is too large.'));
    this.#chunks.push(chunk);
    const response = this.#response;
    if (!this.streamed || (!response.headersSent && !this.#mayBegin(controller))) return;
    const bytes = response.headersSent ? chunk : Buffer.concat(this.#chunks);
    if (!this.firstTokenAt && WIRES[this.#forwarding.api].token.test(bytes.toString()))
      this.firstTokenAt = performance.now();
    if (!response.headersSent) this.#writeHead();
    if (response.write(bytes)) return;
    controller.pause();
    response.once('drain', () => controller.resume());
  }

  onResponseEnd(): void {
    this.#finish(false);
  }

  onResponseError(): void {
    if (!this.#response.headersSent) {
      const error = errorOf(
        'upstream_unavailable',
        `The provider of ${this.#forwarding.release.model} did not answer.`,
      );
      [this.status, this.streamed, this.#headers] = [502, false, { 'content-type': 'application/json' }];
      this.#chunks = [Buffer.from(JSON.stringify({ error }))];
    }
    this.#finish(true);
  }

  /** Sends a reply that was held. */
  deliver(): void {
    if (this.#response.headersSent) return;
    if (!this.streamed) this.#headers['content-length'] = this.#body.length;
    this.#writeHead();
    this.#response.end(
      this.streamed && this.#isCutOff()
        ? Buffer.concat([this.#body, Buffer.from(WIRES[this.#forwarding.api].errorEvent(CUT_OFF))])
        : this.#body,
    );
  }

  #mayBegin(controller: Dispatcher.DispatchController): boolean {
    if (!this.#forwarding.wary || this.#chunks.length > MAX_HELD.chunks || this.#size > MAX_HELD.bytes) return true;
    const sofar = Buffer.concat(this.#chunks).toString();
    if (!/^data:.*(\r?\n){2}/m.test(sofar)) return false;
    const { carriedError } = WIRES[this.#forwarding.api].stream().push(sofar);
    // A provider may leave the stream open after its error, and the app is waiting.
    if (carriedError) controller.abort(new Error('The stream opened with an error.'));
    return !carriedError;
  }

  #writeHead(): void {
    this.#headers['x-changeover-arm'] = this.#forwarding.arm;
    this.#headers['x-changeover-model'] = addressOf(this.#forwarding).model;
    this.#response.writeHead(this.status, this.#headers);
  }

  #finish(broken: boolean): void {
    const response = this.#response.off('close', this.#abandon);
    this.#body = this.#chunks.length === 1 && this.#chunks[0] ? this.#chunks[0] : Buffer.concat(this.#chunks);
    this.text = this.#body.toString();
    if (response.headersSent && !this.abandoned) {
      if (this.#isCutOff()) {
        const event = WIRES[this.#forwarding.api].errorEvent(CUT_OFF);
        // The error event is for clients that parse the stream, and the dropped connection for those that do not.
        if (broken) response.write(event, () => response.destroy());
        else response.end(event);
      } else response.end();
    }
    this.#end(this);
  }

  #isCutOff(): boolean {
    if (WIRES[this.#forwarding.api].endsWhole(this.text)) return false;
    const reader = WIRES[this.#forwarding.api].stream().push(this.text);
    return !reader.reply() && !reader.carriedError;
  }
}

interface Address {
  origin: string;
  path: string;
  headers: Record<string, string>;
  /** As a header can hold it. */
  model: string;
}

const addresses: Record<Api, WeakMap<Release, Address>> = { chat: new WeakMap(), responses: new WeakMap() };

function addressOf({ api, release }: Forwarding): Address {
  let address = addresses[api].get(release);
  if (!address) {
    const { url, headers } = endpointOf(release, api);
    const { origin, pathname, search } = new URL(url);
    address = {
      origin,
      path: pathname + search,
      headers: { 'content-type': 'application/json', ...headers },
      model: encodeURI(release.model),
    };
    addresses[api].set(release, address);
  }
  return address;
}
