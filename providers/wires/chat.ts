import { z } from 'zod';
import { failFast, USUAL_MESSAGES } from '../../models/lists.ts';
import { MAX_MESSAGES, Message } from '../../models/message.ts';
import { readCompletion } from './chat-reply.ts';
import { ChatStream } from './chat-stream.ts';
import { NEEDS_MODEL, type Wire } from './wire.ts';

const Messages = failFast(z.array(Message).max(MAX_MESSAGES), USUAL_MESSAGES);

export const chat: Wire = {
  path: 'chat/completions',
  perDeployment: true,
  refusal: ({ model, messages }) =>
    typeof model === 'string' && Array.isArray(messages)
      ? undefined
      : { code: 'invalid_request', message: `${NEEDS_MODEL} and a list of "messages".` },
  stateOf: () => ({}),
  readRequest(body) {
    const messages = Messages.safeParse(body.messages).data;
    return messages && { request: { ...body, messages }, hostedTools: body.web_search_options != null };
  },
  writeRequest: (request) => request,
  withoutForeignReasoning: () => undefined,
  readReply: readCompletion,
  stream: () => new ChatStream(),
  endsWhole: (text) => text.slice(-32).trimEnd().endsWith(': [DONE]'),
  errorEvent: (error) => `\n\ndata: ${JSON.stringify({ error })}\n\n`,
};
