import type { IncomingMessage } from 'node:http';
import { openingOf } from '../models/capture.ts';
import { excessOf, extentOf } from '../models/json.ts';
import type { Api } from '../models/request.ts';
import { previousId, ResponsesRequest } from '../models/responses.ts';
import { Refusal } from './errors.ts';
import { markLongNumbers } from './numbers.ts';
import { WIRES } from './wires.ts';

/** Fewer than elsewhere, since every other request waits while one is parsed. */
const MAX_VALUES = 250_000;

/** A request from the app. */
export interface Asked {
  api: Api;
  suite: string;
  text: string;
  body: Record<string, unknown>;
  conversationId: string | undefined;
  category: string | undefined;
  user: string | undefined;
  traceId: string | undefined;
  /** The response, or the item of one, that it builds on. */
  previous?: string;
  /** Whether it writes to a conversation object, which the app made at the baseline's provider. */
  hosted?: boolean;
}

/** Only what the gateway itself needs is checked. The rest is for the provider to accept or reject. */
export function readRequest(api: Api, text: string, { headers }: IncomingMessage): Asked {
  const body = (parseBody(text) ?? {}) as Record<string, unknown>;
  if (typeof body.model !== 'string' || (api === 'chat' && !Array.isArray(body.messages))) {
    throw new Refusal(
      400,
      'invalid_request',
      `The body must be JSON with "model"${api === 'chat' ? ' and a list of "messages"' : ''}.`,
    );
  }
  const named = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
  const asked: Asked = {
    api,
    suite: body.model,
    text,
    body,
    conversationId: named(headers['x-conversation-id']),
    category: named(headers['x-category']),
    user: named(headers['x-user-id']) ?? named(body.safety_identifier) ?? named(body.user),
    traceId: /^[\da-f]{2}-([\da-f]{32})-/.exec(named(headers.traceparent) ?? '')?.[1],
  };
  if (api === 'chat') return asked;

  if (body.background)
    throw new Refusal(
      400,
      'unsupported_parameter',
      'The gateway does not serve background responses. Use "stream" for long ones.',
    );
  const request = ResponsesRequest.parse(body);
  const hosted = request.conversation ?? undefined;
  return {
    ...asked,
    conversationId: asked.conversationId ?? hosted,
    hosted: hosted !== undefined,
    previous: previousId(request),
  };
}

function parseBody(text: string): unknown {
  const extent = extentOf(text);
  const excess = excessOf(extent, MAX_VALUES);
  if (excess) throw new Refusal(413, 'request_too_large', `The body ${excess}.`);
  try {
    const body: unknown = JSON.parse(text);
    return extent.longNumber ? JSON.parse(markLongNumbers(text)) : body;
  } catch {
    return undefined;
  }
}

/** What keeps a conversation on one arm. */
export function conversationKey({ api, body, conversationId, user }: Asked): string {
  if (conversationId !== undefined) return conversationId;
  const messages = WIRES[api].asChat(body)?.messages;
  if (messages) return `${user}\n${openingOf(messages)}`;
  // Those that cannot be read must be split between the arms like the rest.
  const items = [body.messages ?? body.input].flat() as ({ role?: unknown } | undefined)[];
  return `${user}\n${JSON.stringify(items.find((item) => item?.role === 'user'))}`;
}
