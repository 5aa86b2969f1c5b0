import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { openingOf, conversationOf as redacted } from '../models/capture.ts';
import type { Conversation } from '../models/conversation.ts';
import { Message } from '../models/message.ts';
import type { Redactor } from '../models/redaction/redactor.ts';
import type { ChatRequest } from '../models/release.ts';
import type { Fault, Reply } from '../models/reply.ts';
import type { Assignment } from '../models/route.ts';

/** One request through the gateway, before redaction. */
export interface Exchange {
  suite: string;
  request: ChatRequest;
  conversationId: string | undefined;
  category: string | undefined;
  assignment: Assignment;
  reply: Reply | undefined;
  fault: Fault | undefined;
  latencyMs: number;
  at: number;
}

export function openingKey({ messages }: ChatRequest): string {
  return openingOf(messages);
}

export function conversationOf(
  { request, reply, assignment, conversationId: id, ...rest }: Exchange,
  redactor: Redactor,
): Conversation {
  const messages = [...z.array(Message).parse(request.messages), ...(reply ? [reply.message] : [])];
  const { arm, rolloutId, release } = assignment;
  const answered = { model: reply?.model ?? release.model, usage: reply?.usage, releaseId: release.id, arm, rolloutId };
  return redacted(
    { ...rest, ...answered, id, partId: randomUUID(), source: 'gateway', messages, params: request },
    redactor,
  );
}
