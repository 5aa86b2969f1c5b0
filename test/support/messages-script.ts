import type { ServerResponse } from 'node:http';
import { event, eventStream } from './events.ts';
import type { ReceivedRequest } from './provider.ts';

export type Block = { type: string; [field: string]: unknown };

export function sendJson(response: ServerResponse, body: object, status = 200): undefined {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** The block as it opens a stream, and the deltas that fill it. */
function inPieces({ text, thinking, signature, input, ...rest }: Block): [opening: object, deltas: object[]] {
  if (rest.type === 'text') return [{ ...rest, text: '' }, [{ type: 'text_delta', text }]];
  if (rest.type === 'tool_use')
    return [{ ...rest, input: {} }, [{ type: 'input_json_delta', partial_json: JSON.stringify(input) }]];
  const deltas = [
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  ];
  return [{ ...rest, thinking: '', signature: '' }, deltas];
}

function messageOf(model: string, content: Block[]) {
  const stop_reason = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
  const usage = { input_tokens: 10, output_tokens: 5 };
  return { id: 'msg_1', type: 'message', role: 'assistant', model, content, stop_reason, usage };
}

/** The events of a Messages stream, each as text. */
export function messageEvents(model: string, blocks: Block[]) {
  const { stop_reason, ...message } = messageOf(model, blocks);
  return [
    { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
    ...blocks.flatMap((block, index) => {
      const [content_block, deltas] = inPieces(block);
      return [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ];
    }),
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 5 } },
    { type: 'message_stop' },
  ].map((one) => `event: ${one.type}\n${event(one)}`);
}

/** Answers a Messages request, streamed if it asks. */
export function sendMessage({ body }: ReceivedRequest, response: ServerResponse, blocks: Block[]): undefined {
  if (body.stream) eventStream(response).end(messageEvents(body.model, blocks).join(''));
  else sendJson(response, messageOf(body.model, blocks));
}
