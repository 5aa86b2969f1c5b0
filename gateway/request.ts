import type { IncomingHttpHeaders } from 'node:http';
import type { ModelApi, RequestBody } from '../providers/wires/apply.ts';
import { WIRES } from '../providers/wires/index.ts';
import type { ProviderState } from '../providers/wires/wire.ts';
import { exceededLimit, measureJson } from '../util/json.ts';
import { GatewayError } from './errors.ts';
import { markLongNumbers } from './long-numbers.ts';

/** This is lower than the usual limit on JSON, since every other request waits while one is parsed. */
const MAX_VALUES = 250_000;

/** A request from the app. */
export interface AppRequest {
  api: ModelApi;
  suite: string;
  text: string;
  body: RequestBody;
  conversationId: string | undefined;
  category: string | undefined;
  user: string | undefined;
  traceId: string | undefined;
  state: ProviderState;
}

/** Only what the gateway itself needs is checked. The rest is for the provider to accept or reject. */
export function parseAppRequest(api: ModelApi, text: string, headers: IncomingHttpHeaders): AppRequest {
  const body = (parseBody(text) ?? {}) as RequestBody;
  const refusal = WIRES[api].refusal(body);
  if (refusal) throw new GatewayError(400, refusal.code, refusal.message);
  const named = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
  const state = WIRES[api].stateOf(body);
  return {
    api,
    suite: body.model as string,
    text,
    body,
    conversationId: named(headers['x-conversation-id']) ?? state.conversation,
    category: named(headers['x-category']),
    user: named(headers['x-user-id']) ?? named(body.safety_identifier) ?? named(body.user),
    traceId: /^[\da-f]{2}-([\da-f]{32})-/.exec(named(headers.traceparent) ?? '')?.[1],
    state,
  };
}

function parseBody(text: string): unknown {
  const extent = measureJson(text);
  const excess = exceededLimit(extent, MAX_VALUES);
  if (excess) throw new GatewayError(413, 'request_too_large', `The body ${excess}.`);
  try {
    const body: unknown = JSON.parse(text);
    return extent.longNumber ? JSON.parse(markLongNumbers(text)) : body;
  } catch {
    return undefined;
  }
}
