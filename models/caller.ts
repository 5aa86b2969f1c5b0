import { reportCall } from '../telemetry/calls.ts';
import { explain, type Failure } from './failure.ts';
import { apiKeyOf, endpointOf, type Release } from './release.ts';
import { addUsage, type Reply, readCompletion, type Usage } from './reply.ts';
import { type ChatRequest, providerRequest } from './request.ts';
import { isFailure, isUnscored, Service, type Unscored } from './service.ts';

export const TRIAL_MESSAGES: ChatRequest['messages'] = [{ role: 'user', content: 'Reply with OK.' }];

/** What has been paid for. Usage is undefined once a reply has come without it. */
export interface Spent {
  calls: number;
  usage: Usage | undefined;
}

/** Calls one release for one run, and stops for good once it is plain that the release does not answer. */
export class Caller {
  readonly release: Release;
  readonly spent: Spent = { calls: 0, usage: { input: 0, output: 0 } };
  readonly #service: Service<Reply>;
  readonly #params: Record<string, unknown>;
  #first?: Promise<unknown>;
  #trial?: Promise<Reply | Unscored>;
  #working = false;
  #throttled = false;

  /** `params` go with the trial request, so that it meets what every request would. */
  constructor(
    release: Release,
    { signal, params = {} }: { signal?: AbortSignal; params?: Record<string, unknown> } = {},
  ) {
    this.release = release;
    this.#params = params;
    this.#service = new Service(
      endpointOf(release),
      (body, headers) => this.#read(body, headers),
      signal,
      (result, sentAt) => this.#report(result, sentAt),
    );
  }

  get stopped(): Unscored | undefined {
    return this.#service.stopped;
  }

  /** Whether the last request to end was told to slow down. */
  get throttled(): boolean {
    return this.#throttled;
  }

  call(request: ChatRequest): Promise<Reply | Unscored> {
    // The first call goes alone, so that a wrong key or model name costs one request.
    const reply = this.#first ? this.#first.then(() => this.#call(request)) : this.#call(request);
    this.#first ??= reply.catch(() => {});
    return reply;
  }

  /** Whether the release answers at all. */
  trial({ paced = true } = {}): Promise<Reply | Unscored> {
    const request = providerRequest(this.release, { ...this.#params, messages: TRIAL_MESSAGES });
    this.#trial ??= this.#service.send(request, { paced }).then((result) => {
      this.#trial = undefined;
      return isFailure(result) ? this.#stop(result) : result;
    });
    return this.#trial;
  }

  async #call(request: ChatRequest): Promise<Reply | Unscored> {
    const result = await this.#service.send(providerRequest(this.release, request));
    if (!isFailure(result)) return result;
    if (result.kind !== 'rejected' && result.kind !== 'unavailable') return this.#stop(result);

    // One failure may be about its request. Two in a row may be about the release: some providers report even a bad
    // key or an empty account as a 400.
    const suspect = !this.#working;
    this.#working = false;
    const trial = suspect ? await this.trial() : undefined;
    if (trial && isUnscored(trial)) return trial;
    return result.kind === 'rejected'
      ? { message: { role: 'assistant', content: null }, fault: 'rejected' }
      : this.#unscored(result);
  }

  #read(body: unknown, headers: Headers): Reply {
    const reply = readCompletion(body);
    if (!reply) throw new Error('a reply that is not a completion');
    this.#working = true;
    this.spent.calls++;
    this.spent.usage = addUsage(this.spent.usage, reply.usage);
    // The name that Azure echoes can lack its version.
    return { ...reply, model: headers.get('x-ms-served-model') ?? reply.model };
  }

  #report(result: Reply | Failure, sentAt: number): void {
    this.#throttled = isFailure(result) && result.kind === 'throttled';
    const { id, model, provider } = this.release;
    const outcome = isFailure(result) ? { error: result.kind } : { answeredBy: result.model, usage: result.usage };
    const ms = performance.now() - sentAt;
    reportCall({ release: id, model, baseUrl: provider.baseUrl, endedAt: Date.now(), ms, ...outcome });
  }

  #stop(failure: Failure): Unscored {
    this.#service.stopped ??= this.#unscored(failure);
    return this.#service.stopped;
  }

  #unscored(failure: Failure): Unscored {
    const apiKey = apiKeyOf(this.release.provider);
    const message = apiKey ? failure.message.replaceAll(apiKey, '[key]') : failure.message;
    const unscored = explain({ ...failure, message: message.slice(0, 400) }, this.release);
    return failure.kind === 'unknown_model' ? { unscored, gone: true } : { unscored };
  }
}
