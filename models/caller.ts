import { type Api, type ApplyOptions, applyRelease, type Body } from '../providers/wires/apply.ts';
import { endpointOf, WIRES } from '../providers/wires/index.ts';
import type { ModelRequest } from '../providers/wires/wire.ts';
import { reportCall } from '../telemetry/calls.ts';
import { explain, type Failure } from './failure.ts';
import { apiKeyOf, type Release } from './release.ts';
import { addUsage, isCutAsAsked, type Reply, type Usage } from './reply.ts';
import { isFailure, isUnscored, Service, type Unscored } from './service.ts';

export const TRIAL_MESSAGES: ModelRequest['messages'] = [{ role: 'user', content: 'Reply with OK.' }];

/** OpenAI refuses JSON mode unless a message has the word JSON. */
function trialMessages({ response_format }: Body): ModelRequest['messages'] {
  const jsonMode = (response_format as Body | null | undefined)?.type === 'json_object';
  return jsonMode ? [{ role: 'user', content: 'Reply with OK, as JSON.' }] : TRIAL_MESSAGES;
}

/** What has been paid for. Usage is undefined once a reply has come without it. */
export interface Spent {
  calls: number;
  usage: Usage | undefined;
}

export interface CallOptions extends ApplyOptions {
  api?: Api;
}

/** Calls one release for one run, and stops for good once it is plain that the release does not answer. */
export class Caller {
  readonly release: Release;
  readonly spent: Spent = { calls: 0, usage: { input: 0, output: 0 } };
  readonly #services = new Map<Api, Service<Reply>>();
  readonly #trials = new Map<Api, Promise<Reply | Unscored>>();
  readonly #signal: AbortSignal | undefined;
  readonly #params: Body;
  #first?: Promise<unknown>;
  #working = false;
  #lastFailure: Failure['kind'] | undefined;

  /** `params` go with the trial request, so that it meets what every request would. */
  constructor(release: Release, { signal, params = {} }: { signal?: AbortSignal; params?: Body } = {}) {
    this.release = release;
    this.#signal = signal;
    this.#params = params;
  }

  /** A release that does not answer on one API may yet answer on another, and calls there go on. */
  get stopped(): Unscored | undefined {
    return [...this.#services.values()].find(({ stopped }) => stopped)?.stopped;
  }

  /** How the last request to end failed, if it did. */
  get lastFailure(): Failure['kind'] | undefined {
    return this.#lastFailure;
  }

  call(request: ModelRequest, { api = 'chat', ...options }: CallOptions = {}): Promise<Reply | Unscored> {
    const call = async (): Promise<Reply | Unscored> => {
      const reply = await this.#call(this.#body(request, api, options), api);
      return !isUnscored(reply) && isCutAsAsked(request, reply) ? { ...reply, fault: undefined } : reply;
    };
    // The first call goes alone, so that a wrong key or model name costs one request.
    const reply = this.#first ? this.#first.then(call) : call();
    this.#first ??= reply.catch(() => {});
    return reply;
  }

  /** Whether the release answers at all. */
  trial({ paced = true, api = 'chat' }: { paced?: boolean; api?: Api } = {}): Promise<Reply | Unscored> {
    const trial =
      this.#trials.get(api) ??
      this.#service(api)
        .send(this.#body({ ...this.#params, messages: trialMessages(this.#params) }, api), { paced })
        .then((result) => {
          this.#trials.delete(api);
          return isFailure(result) ? this.#stop(result, api) : result;
        });
    this.#trials.set(api, trial);
    return trial;
  }

  #body(request: ModelRequest, api: Api, options?: ApplyOptions): Body {
    return applyRelease(this.release, WIRES[api].writeRequest(request), api, options);
  }

  #service(api: Api): Service<Reply> {
    const service =
      this.#services.get(api) ??
      new Service(
        endpointOf(this.release, api),
        (body, headers, text) => this.#read(api, body, headers, text),
        this.#signal,
        (result, sentAt) => this.#report(result, sentAt),
      );
    this.#services.set(api, service);
    return service;
  }

  async #call(body: Body, api: Api): Promise<Reply | Unscored> {
    const result = await this.#service(api).send(body);
    if (!isFailure(result)) return result;
    if (result.kind !== 'rejected' && result.kind !== 'unavailable') return this.#stop(result, api);

    // One failure may be about its request. Two in a row may be about the release: some providers report even a bad
    // key or an empty account as a 400.
    const suspect = !this.#working;
    this.#working = false;
    const trial = suspect ? await this.trial({ api }) : undefined;
    if (trial && isUnscored(trial)) return trial;
    return result.kind === 'rejected'
      ? { message: { role: 'assistant', content: null }, fault: 'rejected' }
      : this.#unscored(result);
  }

  #read(api: Api, body: unknown, headers: Headers, text: string): Reply {
    const streamed = headers.get('content-type')?.includes('text/event-stream');
    const reply = streamed ? WIRES[api].stream().push(text).reply() : WIRES[api].readReply(body);
    if (!reply) throw new Error('a reply that is not a completion');
    this.#working = true;
    this.spent.calls++;
    this.spent.usage = addUsage(this.spent.usage, reply.usage);
    // The name that Azure echoes can lack its version.
    return { ...reply, model: headers.get('x-ms-served-model') ?? reply.model };
  }

  #report(result: Reply | Failure, sentAt: number): void {
    this.#lastFailure = isFailure(result) ? result.kind : undefined;
    const { id, model, provider } = this.release;
    const outcome = isFailure(result) ? { error: result.kind } : { answeredBy: result.model, usage: result.usage };
    const ms = performance.now() - sentAt;
    reportCall({ release: id, model, baseUrl: provider.baseUrl, endedAt: Date.now(), ms, ...outcome });
  }

  #stop(failure: Failure, api: Api): Unscored {
    const service = this.#service(api);
    service.stopped ??= this.#unscored(failure);
    return service.stopped;
  }

  #unscored(failure: Failure): Unscored {
    const apiKey = apiKeyOf(this.release.provider);
    const message = apiKey ? failure.message.replaceAll(apiKey, '[key]') : failure.message;
    const unscored = explain({ ...failure, message: message.slice(0, 400) }, this.release);
    return failure.kind === 'unknown_model' ? { unscored, gone: true } : { unscored };
  }
}
