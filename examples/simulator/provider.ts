import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Message } from '../../providers/message.ts';
import { parseJson } from '../../util/json.ts';
import { assist } from './assistant/assistant.ts';
import { BASELINE, VERSIONS } from './assistant/versions.ts';
import { ChatRequest, completion } from './completion.ts';
import { groceryReader } from './judge/grocery.ts';
import { judge } from './judge/judge.ts';
import { type Random, seeded } from './random.ts';
import { assistStaff, OPS_MODEL } from './stores/assistant.ts';
import { OPS_JUDGE, storesReader } from './stores/reader.ts';

const MODELS = [...VERSIONS.keys(), 'judge-2026-06', OPS_MODEL, OPS_JUDGE];

export interface SimulatedProvider {
  /** Ends in /v1. */
  url: string;
  close(): Promise<void>;
}

interface Reply {
  status: number;
  body: string;
  type?: string;
}

type RandomSource = (request: ChatRequest) => Random;

/** Serves the simulated models on loopback, on a free port unless one is given. */
export async function startProvider({
  port = 0,
  seed = 1,
}: {
  port?: number;
  seed?: number;
} = {}): Promise<SimulatedProvider> {
  const randomFor = randomSourceFrom(seed);
  // This is longer than clients keep an idle connection, so that none is closed just as it is reused.
  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
    void route(request, randomFor)
      .catch((error: unknown) => failure(500, 'server_error', String(error)))
      .then(({ status, body, type = 'application/json' }) => {
        response.writeHead(status, { 'content-type': type }).end(body);
      });
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

/** The nth copy of a request always gets the same draws, so totals do not depend on the order of arrival. */
function randomSourceFrom(seed: number): RandomSource {
  const seen = new Map<string, number>();
  return ({ model, messages }) => {
    let random: Random | undefined;
    // Most requests need no draw, and are neither hashed nor remembered.
    return () => {
      if (!random) {
        const key = hash('sha1', JSON.stringify([seed, model, messages]));
        seen.set(key, (seen.get(key) ?? 0) + 1);
        random = seeded(`${key}/${seen.get(key)}`);
      }
      return random();
    };
  };
}

async function route(request: IncomingMessage, randomFor: RandomSource): Promise<Reply> {
  const endpoint = `${request.method} ${request.url?.split('?')[0]}`;
  if (endpoint === 'POST /v1/chat/completions') return chat(parseJson(await text(request)), randomFor);
  if (endpoint !== 'GET /v1/models') return failure(404, 'unknown_url', `There is nothing at ${endpoint}.`);
  const data = MODELS.map((id) => ({ id, object: 'model', created: 0, owned_by: 'simulator' }));
  return { status: 200, body: JSON.stringify({ object: 'list', data }) };
}

function chat(body: unknown, randomFor: RandomSource): Reply {
  const { data: request, error } = ChatRequest.safeParse(body);
  if (!request) {
    const param = error.issues[0]?.path.join('.');
    return failure(400, 'invalid_value', `Invalid '${param || 'body'}': ${error.issues[0]?.message}.`, param);
  }
  const { model } = request;
  if (!MODELS.includes(model)) return failure(404, 'model_not_found', `The model '${model}' does not exist.`, 'model');
  const rejected = VERSIONS.get(model)?.rejects?.find((param) => request[param] != null);
  if (rejected) {
    const advice = rejected === 'max_tokens' ? " Use 'max_completion_tokens' instead." : '';
    const message = `Unsupported parameter: '${rejected}' is not supported with this model.${advice}`;
    return failure(400, 'unsupported_parameter', message, rejected);
  }
  const type = request.stream ? 'text/event-stream' : undefined;
  return { status: 200, body: completion(request, write(request, randomFor(request))), type };
}

function write({ model, messages, tools }: ChatRequest, random: Random): Message {
  const verdict = judge(model === OPS_JUDGE ? storesReader : groceryReader, messages, random);
  if (verdict) return { role: 'assistant', content: JSON.stringify(verdict) };
  if (model === OPS_MODEL) return assistStaff(messages);
  const offered = (tools ?? []).flatMap((tool) => tool.function?.name ?? []);
  return assist(VERSIONS.get(model) ?? BASELINE, messages, offered, random);
}

function failure(status: number, code: string, message: string, param?: string): Reply {
  const type = status < 500 ? 'invalid_request_error' : 'server_error';
  return { status, body: JSON.stringify({ error: { message, type, param: param || null, code } }) };
}
