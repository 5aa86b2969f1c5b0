import type { ServerResponse } from 'node:http';

export const DONE = 'data: [DONE]\n\n';

export const event = (data: object) => `data: ${JSON.stringify(data)}\n\n`;

/** One event of a Chat Completions stream. */
export function delta(fields: object, finish_reason: string | null = null) {
  return event({ object: 'chat.completion.chunk', choices: [{ index: 0, delta: fields, finish_reason }] });
}

export function eventStream(response: ServerResponse) {
  return response.writeHead(200, { 'content-type': 'text/event-stream' });
}
