import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Release } from '../providers/release.ts';
import type { ModelApi } from '../providers/wires/apis.ts';
import { parseReply } from '../providers/wires/index.ts';
import { hashToken } from '../store/access/tokens.ts';
import type { ResponseLink } from '../store/traffic/response-links.ts';
import { orderedId } from '../traffic/call.ts';
import { storedId } from '../traffic/labels.ts';
import type { Redactor } from '../traffic/redaction/redactor.ts';
import type { Assignment, Route } from '../traffic/route.ts';
import { bearerToken } from '../util/bearer-token.ts';
import { assignContinuation, assignRequest, canFallBack, canHedge } from './assignment.ts';
import { type ForwardContext, ReleaseAttempt } from './attempt.ts';
import { withBody } from './body.ts';
import { GatewayError } from './errors.ts';
import { type ForwardResult, forwardWithFallback } from './fallback.ts';
import type { Exchange } from './recorder/exchange.ts';
import type { Recorder } from './recorder/recorder.ts';
import { type AppRequest, parseAppRequest } from './request.ts';
import type { ResponseChains } from './response-chains.ts';
import type { RouteCache, TokenGrant } from './route-cache.ts';

export interface GatewayServices {
  routeCache: RouteCache;
  recorder: Recorder;
  chains: ResponseChains;
  longestReplyMs: number;
}

/** Identifies this process in its calls' ids, so that they keep their order if the clock steps back. */
// It has only letters, so that redaction never mistakes such an id for a phone number or a key.
const ORIGIN = String.fromCharCode(...randomBytes(14).map((byte) => 97 + (byte % 26)));
let requestCount = 0;

export async function authorise({ routeCache }: GatewayServices, { headers }: IncomingMessage): Promise<TokenGrant> {
  // Azure's clients send their key in a header of their own.
  const hash = hashToken(bearerToken(headers.authorization) || String(headers['api-key']));
  const snapshot = await routeCache.snapshotWhere(({ grants }) => (grants.get(hash)?.expiresAt ?? 0) > Date.now());
  const grant = snapshot?.grants.get(hash);
  if (!grant)
    throw new GatewayError(401, 'invalid_api_key', 'The API key must be a live Changeover token with the app role.');
  return grant;
}

async function routeFor(
  { routeCache }: GatewayServices,
  { hash, routes: allowed }: TokenGrant,
  suite: string,
): Promise<Route> {
  const snapshot = await routeCache.snapshotWhere(({ routes }) => routes.has(suite));
  if (!snapshot)
    throw new GatewayError(
      404,
      'model_not_found',
      `No suite is called "${suite.slice(0, 100)}". Send the suite's name as the model: ${[...allowed.keys()].join(', ') || 'this token has none yet'}.`,
    );
  const route = snapshot.grants.get(hash)?.routes.get(suite);
  if (!route)
    throw new GatewayError(
      403,
      'suite_not_allowed',
      `This token is not for "${suite}". An admin can create one that is.`,
    );
  return route;
}

export async function serveModelRequest(
  services: GatewayServices,
  api: ModelApi,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const grant = await authorise(services, request);
  return withBody(request, (text) =>
    forwardAndRecord(services, grant, parseAppRequest(api, text, request.headers), response),
  );
}

async function forwardAndRecord(
  services: GatewayServices,
  grant: TokenGrant,
  request: AppRequest,
  response: ServerResponse,
): Promise<void> {
  const { suite } = request;
  const { previous } = request.state;
  const route = await routeFor(services, grant, suite);

  const [now, startedAt] = [Date.now(), performance.now()];
  const link = previous === undefined ? undefined : await services.chains.find(suite, previous);
  const assignment = previous === undefined ? assignRequest(route, request, now) : assignContinuation(route, link, now);
  const deadlines = assignment.rolloutId ? route.canary?.deadlines : undefined;
  const deadlineMs = request.body.stream === true ? deadlines?.streamed : deadlines?.whole;
  const options = { known: route.knownPrompts, instructed: link?.instructed };
  const context: ForwardContext = { request, options, response, longestReplyMs: services.longestReplyMs };

  const result: ForwardResult = canFallBack(route, request, assignment)
    ? await forwardWithFallback(
        context,
        { candidate: assignment, baseline: { ...assignment, arm: 'baseline', release: route.baseline } },
        deadlineMs && canHedge(route, request, assignment) ? startedAt + deadlineMs - performance.now() : undefined,
      )
    : { upstream: await new ReleaseAttempt(context, assignment).ended, answeredBy: assignment };
  const { upstream, answeredBy } = result;

  const exchange = exchangeOf(request, assignment, result, startedAt, deadlineMs);
  // The next request of a chain may reach another gateway, so its link is stored before the app has the reply.
  if (request.state.stored !== undefined)
    await linkResponse(services.chains, grant.redactor, exchange, request, link, answeredBy);
  if (!upstream.abandoned) upstream.deliver();
  services.recorder.record(exchange);
}

function exchangeOf(
  request: AppRequest,
  { arm, release, rolloutId }: Assignment,
  { upstream, fault }: ForwardResult,
  startedAt: number,
  deadlineMs = Infinity,
): Exchange {
  const { api, suite, text, conversationId: id, category, user, traceId } = request;
  const at = Date.now();
  const latencyMs = Math.round(performance.now() - startedAt);
  const firstTokenMs = upstream.firstTokenAt && Math.round(upstream.firstTokenAt - startedAt);
  return {
    api,
    suite,
    request: text,
    reply: { status: upstream.status, streamed: upstream.streamed, text: upstream.text },
    abandoned: upstream.abandoned,
    labels: { id, category, user },
    facts: {
      id: orderedId(ORIGIN, requestCount++),
      at,
      traceId,
      model: release.model,
      releaseId: release.id,
      arm,
      rolloutId,
      fault,
      latencyMs,
      firstTokenMs,
      late: fault === 'timeout' || (firstTokenMs ?? latencyMs) > deadlineMs || undefined,
    },
  };
}

/**
 * Puts the exchange in the conversation of the response that it continues, and records which release holds its own
 * response.
 */
async function linkResponse(
  chains: ResponseChains,
  redactor: Redactor,
  exchange: Exchange,
  request: AppRequest,
  previousLink: ResponseLink<Release> | undefined,
  { arm, release, rolloutId }: Assignment,
): Promise<void> {
  const { api, suite, state } = request;
  const { labels, facts } = exchange;
  labels.id ??= previousLink?.conversationId;
  const reply = state.stored ? parseReply(api, exchange.reply) : undefined;
  if (!reply?.ids) return;
  const link = {
    // A new conversation with no id takes the id of its first call.
    conversationId: labels.id === undefined ? facts.id : storedId(labels.id, redactor),
    arm,
    rolloutId,
    instructed: (previousLink?.instructed || state.instructed) ?? false,
  };
  exchange.links = await chains.remember(suite, reply.ids, { ...link, release });
}
