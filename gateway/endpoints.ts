import type { ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import { MODEL_APIS, type ModelApi } from '../providers/wires/apis.ts';
import { WIRES } from '../providers/wires/index.ts';
import { findEmbeddingModel, routeFor } from './access.ts';
import { GatewayError } from './errors.ts';
import { relayByRoute, relayEmbeddings, relayStoredResponse } from './relay.ts';
import { serveModelRequest } from './serve.ts';
import type { AuthorisedRequest } from './services.ts';

/** An endpoint that takes an app's token. */
export interface Endpoint {
  /** Decides where the token may be, and the shape of the gateway's errors. Absent if every client has the endpoint. */
  api?: ModelApi;
  serve(incoming: AuthorisedRequest): Promise<void> | void;
}

function byRoute(api: ModelApi, action: string, takes: { tools: boolean }): [string, Endpoint] {
  const path = `${WIRES[api].path}/${action}`;
  return [`POST /v1/${path}`, { api, serve: (incoming) => relayByRoute(incoming, path, takes) }];
}

const FIXED_ENDPOINTS = new Map<string, Endpoint>([
  ...MODEL_APIS.map((api): [string, Endpoint] => [`POST /v1/${WIRES[api].path}`, { api, serve: serveModelRequest }]),
  ['POST /v1/embeddings', { api: 'chat', serve: relayEmbeddings }],
  byRoute('responses', 'compact', { tools: false }),
  byRoute('responses', 'input_tokens', { tools: true }),
  byRoute('messages', 'count_tokens', { tools: true }),
]);

const STORED_RESPONSE = /^(\w+) \/v1\/responses\/([^/]+)(\/\w+)?$/;
const STORED_RESPONSE_ACTIONS = new Set(['GET ', 'DELETE ', 'GET /input_items', 'POST /cancel']);
const MODELS = /^GET \/v1\/models(?:\/(.+))?$/;

export const NOT_SERVED =
  'The gateway serves /v1/chat/completions, /v1/responses, /v1/messages, /v1/embeddings and /v1/models, over HTTP. Send anything else to the provider.';

/** `line` is a method and a path. */
export function endpointFor(line: string): Endpoint | undefined {
  const fixed = FIXED_ENDPOINTS.get(line);
  if (fixed) return fixed;

  const [, method, id, action = ''] = STORED_RESPONSE.exec(line) ?? [];
  if (id && STORED_RESPONSE_ACTIONS.has(`${method} ${action}`))
    return { api: 'responses', serve: (incoming) => relayStoredResponse(incoming, decodeId(id), action) };

  const [isModels, model] = MODELS.exec(line) ?? [];
  if (!isModels) return undefined;
  return { serve: model ? (incoming) => describeModel(incoming, decodeId(model)) : listModels };
}

function decodeId(segment: string): string {
  const id = unescape(segment);
  if (id.length > 1000 || /\p{Cc}/u.test(id)) throw new GatewayError(404, 'not_found', 'The path holds no valid id.');
  return id;
}

function listModels({ grant, response }: AuthorisedRequest): void {
  const suites = [...grant.routes.keys()];
  const page = { has_more: false, first_id: suites[0] ?? null, last_id: suites.at(-1) ?? null };
  sendJson(response, 200, { object: 'list', data: suites.map(modelEntry), ...page });
}

async function describeModel({ services, grant, response }: AuthorisedRequest, id: string): Promise<void> {
  if (!findEmbeddingModel(grant, id)) await routeFor(services.routeCache, grant, id);
  sendJson(response, 200, modelEntry(id));
}

/** It has the fields of both OpenAI's and Anthropic's lists, so that either client reads it. */
function modelEntry(id: string): object {
  const anthropic = { type: 'model', display_name: id, created_at: '1970-01-01T00:00:00Z', lifecycle: 'active' };
  return { id, object: 'model', created: 0, owned_by: 'changeover', ...anthropic };
}

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
