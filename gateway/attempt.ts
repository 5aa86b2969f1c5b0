import type { ServerResponse } from 'node:http';
import { LRUCache } from 'lru-cache';
import { type ApplyOptions, applyRelease, type RequestBody } from '../providers/wires/apply.ts';
import { parseReply, WIRES } from '../providers/wires/index.ts';
import type { StreamFilter } from '../providers/wires/wire.ts';
import type { Assignment } from '../traffic/route.ts';
import type { AppRequest } from './request.ts';
import { type StreamHold, UpstreamCall } from './upstream.ts';

/** The releases whose provider recently rejected a request for usage on a stream. */
const rejectsUsageOption = new LRUCache<string, true>({ max: 1000, ttl: 3_600_000 });

/**
 * The base URLs that send usage on streams without being asked. The app may rely on it, so it must not be filtered out.
 */
const alwaysSendsUsage = new LRUCache<string, true>({ max: 1000 });

/** What every attempt at one request shares. */
export interface ForwardContext {
  request: AppRequest;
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
  readonly #context: ForwardContext;
  readonly #assignment: Assignment;
  readonly #hold: StreamHold | undefined;
  #upstream?: UpstreamCall;

  constructor(context: ForwardContext, assignment: Assignment, hold?: StreamHold) {
    this.#context = context;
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
    const { api, body } = this.#context.request;
    let upstream = await this.#applyAndSend(body);

    // After a change of release, the history holds the other release's tool call ids and reasoning, which may be
    // rejected.
    for (const variant of this.#isRejected(upstream) ? WIRES[api].portableRequests(body, upstream.text) : []) {
      const retry = await this.#applyAndSend(variant);
      if (this.#isRejected(retry)) continue;
      upstream = retry;
      break;
    }
    if (this.#hold && !this.answered && !this.cancelled && parseReply(api, upstream)) this.#markAnswered();
    return upstream;
  }

  #applyAndSend(appBody: RequestBody): Promise<UpstreamCall> {
    const { request, options } = this.#context;
    const { release, rolloutId } = this.#assignment;
    const body = applyRelease(release, appBody, request.api, options);
    const usage = WIRES[request.api].streamUsage;
    const withUsage = usage?.ask(body, release.params);
    const { baseUrl } = release.provider;
    if (!usage || !withUsage || rejectsUsageOption.has(release.id) || alwaysSendsUsage.has(baseUrl))
      return this.#send(body);
    // Only a canary's verdict needs usage, so at other times the gateway does not ask for it.
    if (!rolloutId) {
      return this.#send(body).then((upstream) => {
        if (usage.isPresent(upstream.text)) alwaysSendsUsage.set(baseUrl, true);
        return upstream;
      });
    }

    return this.#send(withUsage, usage.filter()).then(async (upstream) => {
      // Not every provider says which parameter it rejected, so retry any rejection without asking for usage.
      if (!this.#isRejected(upstream)) return upstream;
      const withoutUsage = await this.#send(body);
      if (withoutUsage.status === 200) rejectsUsageOption.set(release.id, true);
      return withoutUsage;
    });
  }

  #send(outgoing: RequestBody, filter?: StreamFilter): Promise<UpstreamCall> {
    const { request, response, longestReplyMs } = this.#context;
    const { arm, release } = this.#assignment;
    const hold = this.#hold && { holdUntil: this.#hold.holdUntil, onAnswer: (): void => this.#markAnswered() };
    const body = JSON.stringify(outgoing);
    this.#upstream = new UpstreamCall({ api: request.api, release, arm, body, longestReplyMs, hold, filter }, response);
    return this.#upstream.ended;
  }

  #markAnswered(): void {
    this.answered = true;
    this.#hold?.onAnswer();
  }

  #isRejected({ status }: UpstreamCall): boolean {
    return !this.cancelled && (status === 400 || status === 422);
  }
}
