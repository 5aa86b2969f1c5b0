import { z } from 'zod';
import { MAX_MESSAGES } from '../models/conversation.ts';
import { failFast, USUAL_MESSAGES } from '../models/lists.ts';
import { Message, parseJson } from '../models/message.ts';
import { type Fault, type Reply, readCompletion } from '../models/reply.ts';
import type { Api } from '../models/request.ts';
import { chatParams, ResponsesRequest, readResponse, requestMessages } from '../models/responses.ts';
import { ChatStream, ResponsesStream, type StreamReader } from '../models/stream.ts';
import { errorOf } from './errors.ts';

const CUT_OFF = errorOf('upstream_cut_off', 'The stream from the provider ended before its answer did.');
const Messages = failFast(z.array(Message).max(MAX_MESSAGES), USUAL_MESSAGES);

/** What the gateway needs to know of each API that it serves. */
export interface Wire {
  /** The request as Chat Completions. Undefined if it cannot be read, though the provider may still take it. */
  asChat(request: Record<string, unknown>): { messages: Message[]; params: Record<string, unknown> } | undefined;
  read(body: unknown): Reply | undefined;
  stream(): StreamReader;
  /** Clients take a stream that just stops for a finished answer, so this is added to it. */
  cutOff: string;
}

export const WIRES: Record<Api, Wire> = {
  chat: {
    asChat(request) {
      const messages = Messages.safeParse(request.messages).data;
      return messages && { messages, params: request };
    },
    read: readCompletion,
    stream: () => new ChatStream(),
    cutOff: `\n\ndata: ${JSON.stringify({ error: CUT_OFF })}\n\n`,
  },
  responses: {
    asChat(body) {
      const request = ResponsesRequest.parse(body);
      const messages = requestMessages(request);
      return messages && { messages, params: chatParams(request) };
    },
    read: readResponse,
    stream: () => new ResponsesStream(),
    // OpenAI's client throws only on the `error` key, and others read the event's own fields.
    cutOff: `\n\nevent: error\ndata: ${JSON.stringify({ ...CUT_OFF, type: 'error', sequence_number: 0, error: CUT_OFF })}\n\n`,
  },
};

/** A provider's reply as it came. */
export interface RawReply {
  status: number;
  streamed: boolean;
  text: string;
}

export function replyOf(api: Api, { status, streamed, text }: RawReply): Reply | undefined {
  if (status !== 200) return undefined;
  return streamed ? WIRES[api].stream().push(text).reply() : WIRES[api].read(parseJson(text));
}

export function faultOf({ status }: RawReply, reply: Reply | undefined): Fault | undefined {
  return reply ? reply.fault : status === 400 ? 'rejected' : 'error';
}
