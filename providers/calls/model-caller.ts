import { reportCall } from '../../telemetry/calls.ts';
import { apiKeyOf, type Release } from '../release.ts';
import { addUsage, isCutOffAsRequested, type Reply, type Usage } from '../reply.ts';
import type { ModelApi } from '../wires/apis.ts';
import { type ApplyOptions, applyRelease, type RequestBody } from '../wires/apply.ts';
import { endpointOf, WIRES } from '../wires/index.ts';
import type { ModelRequest } from '../wires/wire.ts';
import { type CallFailure, explainFailure, isCallFailure } from './failure.ts';
import { RetryingClient } from './retrying-client.ts';
import type { Unscored } from './unscored.ts';
import { isUnscored } from './unscored.ts';

export const PROBE_MESSAGES: ModelRequest['messages'] = [{ role: 'user', content: 'Reply with OK.' }];

/** OpenAI refuses JSON mode unless a message has the word JSON. */
function probeMessages({ response_format }: RequestBody): ModelRequest['messages'] {
  const jsonMode = (response_format as RequestBody | null | undefined)?.type === 'json_object';
  return jsonMode ? [{ role: 'user', content: 'Reply with OK, as JSON.' }] : PROBE_MESSAGES;
}

/** The calls that have been paid for. `usage` becomes undefined once any reply comes without it. */
export interface CallTotals {
  calls: number;
  usage: Usage | undefined;
}

export interface CallOptions extends ApplyOptions {
  api?: ModelApi;
}

/** Calls one release for the length of one run, and stops calling once it is clear that the release does not answer. */
export class ModelCaller {
  readonly release: Release;
  readonly spent: CallTotals = { calls: 0, usage: { input: 0, output: 0 } };
  readonly #clients = new Map<ModelApi, RetryingClient<Reply>>();
  readonly #probes = new Map<ModelApi, Promise<Reply | Unscored>>();
  readonly #signal: AbortSignal | undefined;
  readonly #params: RequestBody;
  #firstCall?: Promise<unknown>;
  #lastCallWorked = false;
  #lastFailure: CallFailure['kind'] | undefined;

  /** `params` are sent with the probe, so that it fails wherever every real request would. */
  constructor(release: Release, { signal, params = {} }: { signal?: AbortSignal; params?: RequestBody } = {}) {
    this.release = release;
    this.#signal = signal;
    this.#params = params;
  }

  /**
   * Why calls have stopped on one of the APIs. Calls on the other APIs continue, since the release may answer there.
   */
  get stopped(): Unscored | undefined {
    return [...this.#clients.values()].find(({ stopped }) => stopped)?.stopped;
  }

  /** How the most recently finished request failed, if it did. */
  get lastFailure(): CallFailure['kind'] | undefined {
    return this.#lastFailure;
  }

  call(request: ModelRequest, { api = 'chat', ...options }: CallOptions = {}): Promise<Reply | Unscored> {
    const call = async (): Promise<Reply | Unscored> => {
      const reply = await this.#call(this.#requestBody(request, api, options), api);
      return !isUnscored(reply) && isCutOffAsRequested(request, reply) ? { ...reply, fault: undefined } : reply;
    };
    // The first call goes alone, so that a wrong key or model name costs one request.
    const reply = this.#firstCall ? this.#firstCall.then(call) : call();
    this.#firstCall ??= reply.catch(() => {});
    return reply;
  }

  /** Sends a trivial request to find out whether the release answers at all. Concurrent callers share one probe. */
  probe({
    rateLimited = true,
    api = 'chat',
  }: {
    rateLimited?: boolean;
    api?: ModelApi;
  } = {}): Promise<Reply | Unscored> {
    const probe =
      this.#probes.get(api) ??
      this.#clientFor(api)
        .send(this.#requestBody({ ...this.#params, messages: probeMessages(this.#params) }, api), { rateLimited })
        .then((result) => {
          this.#probes.delete(api);
          return isCallFailure(result) ? this.#stop(result, api) : result;
        });
    this.#probes.set(api, probe);
    return probe;
  }

  #requestBody(request: ModelRequest, api: ModelApi, options?: ApplyOptions): RequestBody {
    return applyRelease(this.release, WIRES[api].writeRequest(request), api, options);
  }

  #clientFor(api: ModelApi): RetryingClient<Reply> {
    const client =
      this.#clients.get(api) ??
      new RetryingClient(
        endpointOf(this.release, api),
        (body, headers, text) => this.#parseReply(api, body, headers, text),
        this.#signal,
        (result, sentAt) => this.#report(result, sentAt),
      );
    this.#clients.set(api, client);
    return client;
  }

  async #call(body: RequestBody, api: ModelApi): Promise<Reply | Unscored> {
    const result = await this.#clientFor(api).send(body);
    if (!isCallFailure(result)) return result;
    if (result.kind !== 'rejected' && result.kind !== 'unavailable') return this.#stop(result, api);

    // One failure may be caused by its request. Unless the call before it worked, probe the release itself, since some
    // providers report even a bad key or an empty account as a 400.
    const needsProbe = !this.#lastCallWorked;
    this.#lastCallWorked = false;
    const probe = needsProbe ? await this.probe({ api }) : undefined;
    if (probe && isUnscored(probe)) return probe;
    return result.kind === 'rejected'
      ? { message: { role: 'assistant', content: null }, fault: 'rejected' }
      : this.#unscored(result);
  }

  #parseReply(api: ModelApi, body: unknown, headers: Headers, text: string): Reply {
    const streamed = headers.get('content-type')?.includes('text/event-stream');
    const reply = streamed ? WIRES[api].streamReader().push(text).reply() : WIRES[api].readReply(body);
    if (!reply) throw new Error('a reply that is not a completion');
    this.#lastCallWorked = true;
    this.spent.calls++;
    this.spent.usage = addUsage(this.spent.usage, reply.usage);
    // Azure's body can name the model without its version, so prefer its header.
    return { ...reply, model: headers.get('x-ms-served-model') ?? reply.model };
  }

  #report(result: Reply | CallFailure, sentAt: number): void {
    this.#lastFailure = isCallFailure(result) ? result.kind : undefined;
    const { id, model, provider } = this.release;
    const outcome = isCallFailure(result) ? { error: result.kind } : { answeredBy: result.model, usage: result.usage };
    const ms = performance.now() - sentAt;
    reportCall({ release: id, model, baseUrl: provider.baseUrl, endedAt: Date.now(), ms, ...outcome });
  }

  #stop(failure: CallFailure, api: ModelApi): Unscored {
    const client = this.#clientFor(api);
    client.stopped ??= this.#unscored(failure);
    return client.stopped;
  }

  #unscored(failure: CallFailure): Unscored {
    const apiKey = apiKeyOf(this.release.provider);
    const message = apiKey ? failure.message.replaceAll(apiKey, '[key]') : failure.message;
    const unscored = explainFailure({ ...failure, message: message.slice(0, 400) }, this.release);
    return failure.kind === 'unknown_model' ? { unscored, gone: true } : { unscored };
  }
}
