import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import { explain, type Failure, failureOf } from './failure.ts';
import { apiKeyOf, type ChatRequest, providerRequest, type Release } from './release.ts';
import { type Reply, readCompletion } from './reply.ts';

const ATTEMPTS = 4;
const THROTTLED_FOR_MS = 5 * 60_000;
const CALL_TIMEOUT_MS = 5 * 60_000;
/** This many calls in a row that used up their attempts mean an outage, not bad luck. */
const OUTAGE_AFTER = 10;
const TRIAL: ChatRequest = { messages: [{ role: 'user', content: 'Reply with OK.' }] };

/** No grade, because the provider or the judge was unavailable. Neither a pass nor a fail. */
export interface Unscored {
  unscored: string;
}

export function isUnscored(value: object): value is Unscored {
  return 'unscored' in value;
}

/** Calls one release for one run: retries what may pass, and stops for good on what will not. */
export class Caller {
  readonly release: Release;
  readonly #client: OpenAI;
  readonly #signal: AbortSignal | undefined;
  #first?: Promise<unknown>;
  #trial?: Promise<Reply | Unscored>;
  #answered = false;
  #exhausted = 0;
  #stopped?: Unscored;

  constructor(release: Release, signal?: AbortSignal) {
    this.release = release;
    // Its own signal, which can take a listener for every call in flight.
    this.#signal = signal && AbortSignal.any([signal]);
    if (this.#signal) setMaxListeners(0, this.#signal);
    const apiKey = apiKeyOf(release.provider);
    this.#client = new OpenAI({
      baseURL: release.provider.baseUrl,
      // The client insists on a key, and would take OpenAI's from the environment for any provider.
      apiKey: apiKey ?? 'none',
      ...(release.provider.apiKeyEnv !== 'OPENAI_API_KEY' && { organization: null, project: null }),
      maxRetries: 0,
      timeout: CALL_TIMEOUT_MS,
    });
  }

  async call(request: ChatRequest): Promise<Reply | Unscored> {
    // The first call goes alone, so that a wrong key or model name costs one request.
    const first = this.#first;
    const reply = first ? first.then(() => this.#call(request)) : this.#call(request);
    this.#first ??= reply.catch(() => {});
    return reply;
  }

  /** Whether the release answers at all. */
  trial(): Promise<Reply | Unscored> {
    this.#trial ??= this.#send(TRIAL).then((result) => {
      this.#trial = undefined;
      return 'kind' in result ? this.#stop(result) : result;
    });
    return this.#trial;
  }

  async #call(request: ChatRequest): Promise<Reply | Unscored> {
    const result = await this.#send(request);
    if (!('kind' in result)) return result;
    if (result.kind === 'rejected') {
      // A rejection counts against the model only while the release is known to work:
      // some providers report a bad key or an empty account as a 400.
      const working = this.#answered;
      this.#answered = false;
      const trial = working ? undefined : await this.trial();
      return trial && isUnscored(trial) ? trial : { message: { role: 'assistant', content: null }, fault: 'rejected' };
    }
    const passing = result.kind === 'unavailable' || result.kind === 'throttled';
    return passing && ++this.#exhausted < OUTAGE_AFTER ? this.#unscored(result) : this.#stop(result);
  }

  async #send(request: ChatRequest): Promise<Reply | Failure | Unscored> {
    const body = providerRequest(this.release, request);
    const giveUpAt = Date.now() + THROTTLED_FOR_MS;
    for (let attempt = 0, failed = 0; !this.#stopped; attempt++) {
      const result = await this.#post(body);
      this.#signal?.throwIfAborted();
      if (!('kind' in result)) {
        this.#answered = true;
        this.#exhausted = 0;
        return result;
      }
      const wait = result.retryAfterMs ?? Math.min(250 * 2 ** attempt, 15_000) * (0.5 + Math.random());
      const again = result.kind === 'throttled' || (result.kind === 'unavailable' && ++failed < ATTEMPTS);
      if (!again || Date.now() + wait > giveUpAt) return result;
      await sleep(wait, undefined, { signal: this.#signal });
    }
    return this.#stopped;
  }

  async #post(body: ChatRequest): Promise<Reply | Failure> {
    // The client's own timeout ends at the headers, and a body can stall too.
    const call = new AbortController();
    const abort = (): void => call.abort();
    const timer = setTimeout(abort, CALL_TIMEOUT_MS);
    this.#signal?.addEventListener('abort', abort);
    try {
      this.#signal?.throwIfAborted();
      const sentAt = Date.now();
      const reply = readCompletion(await this.#client.post('/chat/completions', { body, signal: call.signal }));
      if (!reply) throw new Error('a reply that is not a completion');
      return { ...reply, latencyMs: Date.now() - sentAt };
    } catch (error) {
      return failureOf(error);
    } finally {
      clearTimeout(timer);
      this.#signal?.removeEventListener('abort', abort);
    }
  }

  #stop(failure: Failure): Unscored {
    this.#stopped ??= this.#unscored(failure);
    return this.#stopped;
  }

  #unscored(failure: Failure): Unscored {
    const { model, provider } = this.release;
    const text = explain(failure, model, provider.apiKeyEnv);
    const apiKey = apiKeyOf(provider);
    return { unscored: apiKey && failure.message.includes(apiKey) ? text.replaceAll(apiKey, '[key]') : text };
  }
}
