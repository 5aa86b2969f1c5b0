import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import { parseJson } from '../models/message.ts';
import type { ChatRequest } from '../models/release.ts';
import { assign } from '../models/route.ts';
import { bearerToken, hashToken } from '../store/tokens.ts';
import { openingKey } from './capture.ts';
import { Refusal } from './errors.ts';
import type { Recorder } from './recorder.ts';
import type { Known, Routing } from './routing.ts';
import { callUpstream } from './upstream.ts';

const MAX_BODY_MB = 32;

export async function serveChat(
  routing: Routing,
  recorder: Recorder,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const tokenHash = hashToken(bearerToken(request.headers.authorization));
  const redactor = await lookUp(routing, (known) => (known.tokenHashes.has(tokenHash) ? known.redactor : undefined));
  if (!redactor) throw new Refusal(401, 'invalid_api_key', 'The API key must be a Changeover token with the app role.');

  const body = await readBody(request);
  const { model: suite, ...chat } = readChat(body);
  const route = await lookUp(routing, ({ routes }) => routes.get(suite));
  if (!route)
    throw new Refusal(
      404,
      'model_not_found',
      `No suite is called "${suite.slice(0, 100)}". Send the suite's name as the model.`,
    );

  const left = new AbortController();
  response.once('close', () => response.writableEnded || left.abort());
  const conversationId = header(request, 'x-conversation-id');
  const startedAt = Date.now();
  const assignment = assign(route, conversationId ?? openingKey(chat), startedAt);

  const first = await callUpstream(assignment.release, chat, left.signal);
  const failed = first.failure !== undefined && !left.signal.aborted;
  // The user still gets an answer, and the failure still counts against the candidate.
  const fallBack = assignment.arm === 'candidate' && failed;
  const upstream = fallBack ? await callUpstream(route.baseline, chat, left.signal) : first;
  const { reply, fault } = await upstream.deliver(response, {
    'x-changeover-arm': fallBack ? 'baseline' : assignment.arm,
    'x-changeover-model': encodeURI((fallBack ? route.baseline : assignment.release).model),
  });

  // A model is not to blame for an answer that the app did not wait for.
  if (left.signal.aborted && !reply && !failed) return;
  const category = header(request, 'x-category');
  const at = Date.now();
  const outcome = { reply, fault: first.failure ?? fault, latencyMs: at - startedAt, at };
  recorder.record({ suite, request: chat, conversationId, category, assignment, ...outcome }, redactor, body.length);
}

async function lookUp<T>(routing: Routing, find: (known: Known) => T | undefined): Promise<T | undefined> {
  const before = routing.known();
  const found = before && find(before);
  if (found) return found;
  await routing.catchUp();
  const after = routing.known();
  if (!after) throw new Refusal(503, 'not_ready', 'The gateway has not reached its database yet.');
  return find(after);
}

async function readBody(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_MB * 2 ** 20)
      throw new Refusal(413, 'request_too_large', `The body is over ${MAX_BODY_MB} MB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

// Only what the gateway itself needs is checked. The rest is for the provider to accept or reject.
const Envelope = z.looseObject({ model: z.string(), messages: z.array(z.looseObject({})) });

function readChat(body: Buffer): ChatRequest & { model: string } {
  const parsed = parseJson(body.toString());
  if (Envelope.safeParse(parsed).success) return parsed as ChatRequest & { model: string };
  throw new Refusal(400, 'invalid_request', 'The body must be JSON with "model" and a list of "messages".');
}

function header({ headers }: IncomingMessage, name: string): string | undefined {
  return String(headers[name] ?? '') || undefined;
}
