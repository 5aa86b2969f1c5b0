import type { IncomingMessage, ServerResponse } from 'node:http';
import { conversationId } from '../models/capture.ts';
import type { Redactor } from '../models/redaction/redactor.ts';
import { type Release, shareState } from '../models/release.ts';
import type { Fault } from '../models/reply.ts';
import { type Api, bringsInstructions, providerRequest } from '../models/request.ts';
import { type Assignment, assign, liveCanary, type Route } from '../models/route.ts';
import type { Link } from '../store/links.ts';
import { bearerToken, hashToken } from '../store/tokens.ts';
import { withBody } from './body.ts';
import { type Chains, continuation } from './chains.ts';
import { Refusal } from './errors.ts';
import type { Exchange } from './recorder/exchange.ts';
import type { Recorder } from './recorder/recorder.ts';
import { type Asked, conversationKey, readRequest } from './request.ts';
import type { Grant, Routing } from './routing.ts';
import { Upstream } from './upstream.ts';
import { faultOf, replyOf, WIRES } from './wires.ts';

export interface Parts {
  routing: Routing;
  recorder: Recorder;
  chains: Chains;
}

type Caller = Grant & { hash: string };

export async function authorise({ routing }: Parts, { headers }: IncomingMessage): Promise<Caller> {
  // Azure's clients send their key in a header of their own.
  const hash = hashToken(bearerToken(headers.authorization) || String(headers['api-key']));
  const known = await routing.knowing(({ grants }) => (grants.get(hash)?.expiresAt ?? 0) > Date.now());
  const grant = known?.grants.get(hash);
  if (!grant)
    throw new Refusal(401, 'invalid_api_key', 'The API key must be a live Changeover token with the app role.');
  return { ...grant, hash };
}

async function routeFor({ routing }: Parts, { hash, routes: open }: Caller, suite: string): Promise<Route> {
  const known = await routing.knowing(({ routes }) => routes.has(suite));
  if (!known)
    throw new Refusal(
      404,
      'model_not_found',
      `No suite is called "${suite.slice(0, 100)}". Send the suite's name as the model: ${[...open.keys()].join(', ') || 'this token has none yet'}.`,
    );
  const route = known.grants.get(hash)?.routes.get(suite);
  if (!route)
    throw new Refusal(403, 'suite_not_allowed', `This token is not for "${suite}". An admin can create one that is.`);
  return route;
}

export async function serve(parts: Parts, api: Api, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const caller = await authorise(parts, request);
  return withBody(request, (text) => answer(parts, caller, readRequest(api, text, request), response));
}

async function answer(parts: Parts, caller: Caller, asked: Asked, response: ServerResponse): Promise<void> {
  const { api, suite, previous } = asked;
  const route = await routeFor(parts, caller, suite);

  const startedAt = Date.now();
  const link = previous === undefined ? undefined : await parts.chains.find(suite, previous);
  const assignment = previous === undefined ? opening(route, asked, startedAt) : continuation(route, link, startedAt);
  // History that the provider holds cannot follow a request to another provider.
  const canFallBack =
    assignment.arm === 'candidate' &&
    !route.baselineGone &&
    (previous === undefined || shareState(assignment.release, route.baseline));

  let answeredBy = assignment;
  let upstream = await call(asked, link, answeredBy, canFallBack, response);
  let failure: Fault | undefined;
  if (canFallBack && !response.headersSent && !upstream.abandoned && !replyOf(api, upstream)) {
    // The user still gets an answer, and the failure still counts against the candidate.
    failure = faultOf(upstream, undefined);
    answeredBy = { ...assignment, arm: 'baseline', release: route.baseline };
    upstream = await call(asked, link, answeredBy, false, response);
  }

  // A model is not to blame for an answer that the app did not wait for.
  if (upstream.abandoned && !failure && !replyOf(api, upstream)) return;
  const exchange = exchangeOf(asked, assignment, upstream, failure, startedAt);
  // The next request of a chain may reach another gateway, so its link is stored before the app has the reply.
  if (api === 'responses') await chain(parts.chains, caller.redactor, exchange, asked, link, answeredBy);
  upstream.deliver();
  parts.recorder.record(exchange);
}

function opening(route: Route, asked: Asked, now: number): Assignment {
  const canary = liveCanary(route, now);
  const open = canary && (!asked.hosted || shareState(canary.candidate, route.baseline));
  return open ? assign(route, conversationKey(asked), now) : { arm: 'baseline', release: route.baseline };
}

async function call(
  asked: Asked,
  link: Link<Release> | undefined,
  { arm, release }: Assignment,
  wary: boolean,
  response: ServerResponse,
): Promise<Upstream> {
  const { api } = asked;
  // A system message from the chain's first request is still with the provider.
  const shaping = link?.instructed ? { ...release, prompt: undefined } : release;
  const send = (body: object): Promise<Upstream> =>
    new Upstream({ api, release, arm, wary, body: JSON.stringify(providerRequest(shaping, body, api)) }, response)
      .ended;
  const upstream = await send(asked.body);

  // Reasoning is encrypted for one account or model, so a conversation that has changed release goes on without it.
  const { input } = asked.body;
  if (upstream.status !== 400 || !Array.isArray(input) || !upstream.text.includes('invalid_encrypted_content'))
    return upstream;
  const rest = (input as Record<string, unknown>[]).filter((item) => item?.type !== 'reasoning');
  // An item's id ties it to the reasoning that came before it.
  return send({
    ...asked.body,
    input: rest.map((item) => (item?.type === 'item_reference' ? item : { ...item, id: undefined })),
  });
}

function exchangeOf(
  asked: Asked,
  { arm, release, rolloutId }: Assignment,
  upstream: Upstream,
  failure: Fault | undefined,
  startedAt: number,
): Exchange {
  const { api, suite, text, conversationId: id, category, user, traceId, previous, hosted } = asked;
  const at = Date.now();
  return {
    api,
    request: text,
    reply: { status: upstream.status, streamed: upstream.streamed, text: upstream.text },
    capture: {
      suite,
      id,
      category,
      user,
      traceId,
      continues: previous !== undefined || hosted || undefined,
      model: release.model,
      releaseId: release.id,
      arm,
      rolloutId,
      fault: failure,
      latencyMs: at - startedAt,
      at,
    },
  };
}

/** Notes who holds a stored response, and puts the exchange in the conversation of the one that it builds on. */
async function chain(
  chains: Chains,
  redactor: Redactor,
  exchange: Exchange,
  asked: Asked,
  before: Link<Release> | undefined,
  { arm, release, rolloutId }: Assignment,
): Promise<void> {
  const { capture } = exchange;
  capture.id ??= before?.conversationId;
  const reply = asked.body.store === false ? undefined : replyOf('responses', exchange.reply);
  if (!reply?.ids) return;
  const messages =
    capture.id === undefined ? [...(WIRES.responses.asChat(asked.body)?.messages ?? []), reply.message] : [];
  const link = {
    conversationId: conversationId({ id: capture.id, messages, user: capture.user }, redactor),
    arm,
    rolloutId,
    instructed: before?.instructed || bringsInstructions({ input: asked.body.input }),
  };
  exchange.links = await chains.remember(asked.suite, reply.ids, { ...link, release });
}
