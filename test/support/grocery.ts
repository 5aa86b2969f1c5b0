import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { startProvider } from '../../examples/simulator/provider.ts';
import { sendTraffic } from '../../examples/simulator/traffic.ts';
import { loadSuite } from '../../project/load/load.ts';
import { assistantRelease, judgeRelease, rubricFor } from '../../project/schema/suite.ts';
import { ModelCaller } from '../../providers/calls/model-caller.ts';
import type { Message } from '../../providers/message.ts';
import type { ModelRequest } from '../../providers/wires/wire.ts';

export const ROOT = fileURLToPath(new URL('../../examples/grocery', import.meta.url));

export function required<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('Expected a value.');
  return value;
}

/** The example project, pointed at a provider that lasts for one test. */
export async function grocery(seed = 1) {
  const provider = await startProvider({ seed });
  onTestFinished(() => provider.close());
  const suite = loadSuite({ root: ROOT, file: 'evals/assistant.yaml' });
  suite.models.providers.simulator = { base_url: provider.url };
  return {
    url: provider.url,
    suite,
    judge: new ModelCaller(required(judgeRelease(suite))),
    assistant: (model: string) => new ModelCaller(assistantRelease(suite, model)),
    rubric: (category: string) => required(rubricFor(suite, category)),
  };
}

/** Sends traffic to one release through a stand-in for the gateway, and returns the conversations that it saw. */
export async function recordTraffic(assistant: ModelCaller, atLeast: number, seed = 1) {
  const seen = new Map<unknown, { headers: IncomingHttpHeaders; request: ModelRequest; messages: Message[] }>();
  const stop = new AbortController();
  const server = createServer((incoming, response) => {
    void json(incoming).then(async (body) => {
      const { headers } = incoming;
      const request = body as ModelRequest;
      const reply = await assistant.call(request);
      const messages = 'message' in reply && !reply.fault ? [reply.message] : [];
      seen.set(headers['x-conversation-id'], { headers, request, messages: [...request.messages, ...messages] });
      if (seen.size >= atLeast) stop.abort();
      response.end(JSON.stringify({ choices: messages.map((message) => ({ message })) }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const counts = await sendTraffic({
    gatewayUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token: 'app-token',
    suite: 'app-assistant',
    perSecond: 5000,
    mix: 'even',
    seed,
    signal: stop.signal,
  });
  server.close().closeAllConnections();
  return { counts, recorded: [...seen.values()] };
}
