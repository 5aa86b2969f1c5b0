import { Agent, request } from 'undici';
import type { ToolConfig } from '../../project/schema/config.ts';
import type { Unscored } from '../../providers/calls/unscored.ts';
import { apiKeyOf } from '../../providers/release.ts';
import { timeoutSignal } from '../../util/timeout.ts';

const TIMEOUT_MS = 30_000;
const MAX_RESULT_BYTES = 2 ** 20;

const dispatcher = new Agent({ maxResponseSize: MAX_RESULT_BYTES });

export interface ReadToolInput {
  arguments: unknown;
  conversationId: string;
}

/** Runs a read tool, and gives its result unredacted. */
export type ReadTool = (read: ReadToolInput) => Promise<string | Unscored>;

/** The tools that a shadow may call, which are its only way to reach the app. A write tool is never among them. */
export function readTools(tools: ToolConfig[], signal?: AbortSignal): Map<string, ReadTool | undefined> {
  const reads = tools.filter(({ effect }) => effect === 'read');
  return new Map(
    reads.map(({ name, url, api_key_env }) => [
      name,
      url === undefined ? undefined : (read) => run(name, url, apiKeyOf({ apiKeyEnv: api_key_env }), read, signal),
    ]),
  );
}

async function run(
  name: string,
  url: string,
  apiKey: string | undefined,
  read: ReadToolInput,
  signal?: AbortSignal,
): Promise<string | Unscored> {
  const unavailable = (why: string): Unscored => ({
    unscored: `The tool ${name} ${why}. Check its url and api_key_env.`,
  });
  // This bounds the whole call. Undici's own timeouts restart with each byte.
  const timeout = timeoutSignal(TIMEOUT_MS);
  try {
    // A redirect is not followed, since it could lead to a write.
    const { statusCode, body } = await request(url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'x-conversation-id': read.conversationId.replace(/[^ -~]+/gu, encodeURIComponent),
        'x-changeover-shadow': '1',
        ...(apiKey && { authorization: `Bearer ${apiKey}` }),
      },
      body: JSON.stringify(read.arguments),
      dispatcher,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    const result = await body.text();
    // These statuses are real results, such as "no such order", so the model gets them.
    const answered = statusCode < 300 || [400, 404, 409, 410, 422].includes(statusCode);
    return answered ? result : unavailable(`answered HTTP ${statusCode}`);
  } catch (error) {
    signal?.throwIfAborted();
    if (timeout.aborted) return unavailable(`took over ${TIMEOUT_MS / 1000} seconds`);
    return unavailable(`gave no result (${(error as NodeJS.ErrnoException).code ?? 'no connection'})`);
  }
}
