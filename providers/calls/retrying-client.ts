import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI, { APIError } from 'openai';
import { parseJson } from '../../util/json.ts';
import type { ProviderEndpoint } from '../release.ts';
import { PROVIDER_TIMEOUT_MS } from './dispatcher.ts';
import { type CallFailure, failureOf, isCallFailure } from './failure.ts';
import { leanFetch } from './fetch.ts';
import { type RateLimiter, rateLimiterFor } from './rate-limiter.ts';
import type { Unscored } from './unscored.ts';

const ATTEMPTS = 4;
/** No attempt starts later than this after the first. */
const GIVE_UP_AFTER_MS = 5 * 60_000;

/** Keeps an error's whole body. The plain client keeps only its `error` key, which some providers do not have. */
class AnyProviderClient extends OpenAI {
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, body ?? { message: text }, text, headers);
  }
}

/** Throws if the body is not the expected reply. `text` is the unparsed body, which is needed for a stream. */
export type ReplyParser<T> = (body: unknown, headers: Headers, text: string) => T;

/** Called after each request ends. `sentAt` is from `performance.now`. */
export type ResultListener<T> = (result: T | CallFailure, sentAt: number) => void;

/** Posts JSON to one URL for the length of one run, with rate limiting and retries. */
export class RetryingClient<T extends object> {
  /** Once set, nothing more is sent. */
  stopped?: Unscored;
  readonly #client: OpenAI;
  readonly #url: string;
  readonly #parse: ReplyParser<T>;
  /** This reference is kept because `AbortSignal.any` does not protect its source signals from garbage collection. */
  readonly #sourceSignal: AbortSignal | undefined;
  readonly #signal: AbortSignal | undefined;
  readonly #onResult: ResultListener<T> | undefined;
  readonly #limiter: RateLimiter;
  #queue: Promise<void> = Promise.resolve();

  constructor(
    { url, headers }: ProviderEndpoint,
    parse: ReplyParser<T>,
    signal?: AbortSignal,
    onResult?: ResultListener<T>,
  ) {
    this.#onResult = onResult;
    this.#url = url;
    this.#limiter = rateLimiterFor(url);
    this.#parse = parse;
    this.#sourceSignal = signal;
    // Derive a signal, so that its listener limit can be lifted. It gets a listener for every call in flight.
    this.#signal = signal && AbortSignal.any([signal]);
    if (this.#signal) setMaxListeners(0, this.#signal);
    // By default the client would send OpenAI's credentials from the environment to any URL.
    const anonymous = { apiKey: 'none', organization: null, project: null };
    this.#client = new AnyProviderClient({
      ...anonymous,
      defaultHeaders: { authorization: null, ...headers },
      maxRetries: 0,
      timeout: PROVIDER_TIMEOUT_MS,
      logLevel: 'off',
      fetch: leanFetch,
    });
  }

  /**
   * With `rateLimited: false` the call skips the queue, and a 429 does not slow other calls down. With `retry: false` it
   * is sent once.
   */
  async send(
    body: object,
    { rateLimited = true, retry = true } = {},
  ): Promise<(T & { latencyMs: number }) | CallFailure | Unscored> {
    const giveUpAt = Date.now() + GIVE_UP_AFTER_MS;
    for (let attempt = 0, failed = 0; ; attempt++) {
      if (rateLimited) await this.#waitForTurn();
      if (this.stopped) return this.stopped;
      const sentAt = performance.now();
      const result = await this.#post(body);
      this.#sourceSignal?.throwIfAborted();
      this.#onResult?.(result, sentAt);
      if (!isCallFailure(result)) return result;

      if (rateLimited && result.kind === 'throttled') this.#limiter.onThrottled(sentAt, performance.now());
      const retryable = result.kind === 'throttled' || (result.kind === 'unavailable' && ++failed < ATTEMPTS);
      const wait = result.retryAfterMs ?? Math.min(250 * 2 ** attempt, 15_000) * (0.5 + Math.random());
      if (!retry || !retryable || Date.now() + wait > giveUpAt) return result;
      await sleep(wait, undefined, { signal: this.#signal });
    }
  }

  #waitForTurn(): Promise<void> {
    this.#queue = this.#queue.then(async () => {
      const msToWait = (): number => this.#limiter.tryAcquire(performance.now());
      for (let ms = msToWait(); ms > 0; ms = msToWait()) await sleep(ms, undefined, { signal: this.#signal });
    });
    return this.#queue;
  }

  async #post(body: object): Promise<(T & { latencyMs: number }) | CallFailure> {
    // Each call gets its own signal, since the client never removes the listener that it adds.
    const call = new AbortController();
    const abort = (): void => call.abort();
    this.#signal?.addEventListener('abort', abort);
    try {
      this.#signal?.throwIfAborted();
      const sentAt = Date.now();
      const response = await this.#client.post(this.#url, { body, signal: call.signal }).asResponse();
      const text = await response.text();
      return { ...this.#parse(parseJson(text), response.headers, text), latencyMs: Date.now() - sentAt };
    } catch (error) {
      return failureOf(error);
    } finally {
      this.#signal?.removeEventListener('abort', abort);
    }
  }
}
