import type { ServerResponse } from 'node:http';
import { LRUCache } from 'lru-cache';
import { type ApplyOptions, applyRelease, type RequestBody } from '../providers/wires/apply.ts';
import { parseReply, WIRES } from '../providers/wires/index.ts';
import type { StreamFilter } from '../providers/wires/wire.ts';
import type { Assignment } from '../traffic/route.ts';
import type { AppRequest } from './request.ts';
import { type StreamHold, UpstreamCall } from './upstream.ts';

/** The releases whose provider recently rejected a request for usage on a stream. */
const refusesUsage = new LRUCache<string, true>({ max: 1000, ttl: 3_600_000 });

/**
 * The base URLs that send usage on streams without being asked. The app may rely on it, so it must not be filtered out.
 */
const volunteersUsage = new LRUCache<string, true>({ max: 1000 });

/** What every attempt at one request shares. */
export interface ForwardContext {
  asked: AppRequest;
  options: ApplyOptions;
  response: ServerResponse;
  longestReplyMs: number;
}

/** One release's attempt at a request. It retries when the provider rejects something that the gateway can correct. */
export class ReleaseAttempt {
  readonly ended: Promise<UpstreamCall>;
  /** Whether this attempt's answer is the one that the app gets. It is set only for an attempt with a `hold`. */
  answered = false;
  cancelled = false;
  readonly #job: ForwardContext;
  readonly #assignment: Assignment;
  readonly #hold: StreamHold | undefined;
  #upstream?: UpstreamCall;

  constructor(job: ForwardContext, assignment: Assignment, hold?: StreamHold) {
    this.#job = job;
    this.#assignment = assignment;
    this.#hold = hold;
    this.ended = this.#run();
  }

  /** Closes the call to the provider. None of its reply reaches the app. */
  cancel(): void {
    this.cancelled = true;
    this.#upstream?.cancel();
  }

  async #run(): Promise<UpstreamCall> {
    const { api, body } = this.#job.asked;
    let upstream = await this.#ask(body);

    // After a change of release, the history holds the other release's tool call ids and reasoning, which may be
    // rejected.
    for (const form of this.#isRejected(upstream) ? WIRES[api].portableForms(body, upstream.text) : []) {
      const again = await this.#ask(form);
      if (this.#isRejected(again)) continue;
      upstream = again;
      break;
    }
    if (this.#hold && !this.answered && !this.cancelled && parseReply(api, upstream)) this.#answer();
    return upstream;
  }

  #ask(request: RequestBody): Promise<UpstreamCall> {
    const { asked, options } = this.#job;
    const { release, rolloutId } = this.#assignment;
    const body = applyRelease(release, request, asked.api, options);
    const usage = WIRES[asked.api].streamUsage;
    const asking = usage?.ask(body, release.params);
    const { baseUrl } = release.provider;
    if (!usage || !asking || refusesUsage.has(release.id) || volunteersUsage.has(baseUrl)) return this.#send(body);
    // Only a canary's verdict needs usage, so at other times the gateway does not ask for it.
    if (!rolloutId) {
      return this.#send(body).then((upstream) => {
        if (usage.isIn(upstream.text)) volunteersUsage.set(baseUrl, true);
        return upstream;
      });
    }

    return this.#send(asking, usage.filter()).then(async (upstream) => {
      // Not every provider says which parameter it rejected, so retry any rejection without asking for usage.
      if (!this.#isRejected(upstream)) return upstream;
      const plain = await this.#send(body);
      if (plain.status === 200) refusesUsage.set(release.id, true);
      return plain;
    });
  }

  #send(request: RequestBody, filter?: StreamFilter): Promise<UpstreamCall> {
    const { asked, response, longestReplyMs } = this.#job;
    const { arm, release } = this.#assignment;
    const hold = this.#hold && { holdUntil: this.#hold.holdUntil, onAnswer: (): void => this.#answer() };
    const body = JSON.stringify(request);
    this.#upstream = new UpstreamCall({ api: asked.api, release, arm, body, longestReplyMs, hold, filter }, response);
    return this.#upstream.ended;
  }

  #answer(): void {
    this.answered = true;
    this.#hold?.onAnswer();
  }

  #isRejected({ status }: UpstreamCall): boolean {
    return !this.cancelled && (status === 400 || status === 422);
  }
}
