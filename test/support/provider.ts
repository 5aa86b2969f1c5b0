import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { closeServer, listen } from '../../runtime/listen.ts';

export interface ReceivedRequest {
  body: { model: string; messages: { role: string; content: string }[]; [param: string]: unknown };
  headers: IncomingHttpHeaders;
  url: string;
}

/** Answers a request with a text or a message's fields. It returns undefined if it writes to `response` itself, or never answers. */
export type Script = (
  call: ReceivedRequest,
  response: ServerResponse,
) => string | object | undefined | Promise<string | object | undefined>;

export function completion(model: string, answer: string | object) {
  const { finish_reason, ...message } = (typeof answer === 'string' ? { content: answer } : answer) as Record<
    string,
    unknown
  >;
  return {
    id: 'chatcmpl-1',
    object: 'chat.completion',
    model,
    choices: [
      {
        index: 0,
        message: { role: 'assistant', content: null, ...message },
        finish_reason: finish_reason ?? (message.tool_calls ? 'tool_calls' : 'stop'),
      },
    ],
    usage: { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 },
  };
}

export function toolCall(name: string, args: object, id = 'call_1') {
  return { id, type: 'function', function: { name, arguments: JSON.stringify(args) } };
}

export function fail(response: ServerResponse, status: number, error: object = {}, headers: object = {}): undefined {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify({ error: { message: 'It went wrong.', ...error } }));
}

/** A provider on loopback that answers by a script, which a test may replace, and remembers its calls. */
export async function scriptedProvider(script: Script) {
  const server = createServer((request, response) => {
    void text(request).then(
      async (body) => {
        const call = { body: body && JSON.parse(body), headers: request.headers, url: request.url ?? '' };
        provider.calls.push(call);
        const answer = await provider.script(call, response);
        if (answer === undefined) return;
        response
          .writeHead(200, { 'content-type': 'application/json' })
          .end(JSON.stringify(completion(call.body.model, answer)));
      },
      () => {},
    );
  });
  const provider = {
    url: `${await listen(server, { host: '127.0.0.1', port: 0 }, '')}/v1`,
    script,
    calls: [] as ReceivedRequest[],
    callsTo: (model: string): ReceivedRequest[] => provider.calls.filter(({ body }) => body.model === model),
    close: () => closeServer(server, 0),
  };
  return provider;
}

/** The text inside one of the tags of a judge's request. */
export function taggedText({ body }: ReceivedRequest, tag: string) {
  return new RegExp(`<${tag}-(\\w+)>\\n([^]*?)\\n</${tag}-\\1>`).exec(body.messages.at(-1)?.content ?? '')?.[2];
}

/** A judge that fails any answer with WRONG in it, for a rubric whose one criterion is CORRECT. */
export function wordJudge(call: ReceivedRequest) {
  const wrong = (tag: string) => Number(taggedText(call, tag)?.includes('WRONG'));
  if (taggedText(call, 'answer_a') !== undefined) {
    return JSON.stringify({
      winner: ['A', 'tie', 'B'][1 + wrong('answer_a') - wrong('answer_b')],
      reason: 'By the word.',
    });
  }
  if (taggedText(call, 'answer') !== undefined) {
    return JSON.stringify({ CORRECT: { verdict: wrong('answer') ? 'FAIL' : 'PASS', reason: 'By the word.' } });
  }
  return JSON.stringify({ category: /about (\w+)/.exec(taggedText(call, 'conversation') ?? '')?.[1] ?? 'none' });
}
