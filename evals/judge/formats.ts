import { z } from 'zod';
import type { ModelCaller } from '../../providers/calls/model-caller.ts';
import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';
import type { Message } from '../../providers/message.ts';
import type { Reply } from '../../providers/reply.ts';

// Holds the judge's reply to a JSON schema, where its provider takes one. A provider may also ignore the schema, so
// the prompt still gives the form, and the reply is still checked.

/** A `response_format`, which each wire writes in its own way. */
export interface ReplyFormat {
  type: 'json_schema';
  json_schema: { name: string; strict: true; schema: object };
}

function replyFormat(name: string, fields: z.ZodRawShape): ReplyFormat {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(z.object(fields));
  return { type: 'json_schema', json_schema: { name, strict: true, schema } };
}

/** The reason comes first, so that the verdict can follow from it. */
export function criteriaFormat(names: string[]): ReplyFormat {
  const graded = z.object({ reason: z.string(), verdict: z.enum(['PASS', 'FAIL']) });
  return replyFormat('grade', Object.fromEntries(names.map((name) => [name, graded])));
}

export const PREFERENCE_FORMAT = replyFormat('preference', { reason: z.string(), winner: z.enum(['A', 'B', 'tie']) });

export function categoryFormat(categories: string[]): ReplyFormat {
  return replyFormat('category', { category: z.enum([...categories, 'none']) });
}

/** Whether each judge's release takes a schema, for as long as the process runs. */
const takesSchema = new Map<string, boolean>();
const firstCalls = new WeakMap<ModelCaller, Promise<unknown>>();

/** Calls the judge with the format, or without it if its provider has refused one. */
export function callWithFormat(
  judge: ModelCaller,
  messages: Message[],
  format: ReplyFormat,
): Promise<Reply | Unscored> {
  const call = (): Promise<Reply | Unscored> => callOrFallBack(judge, messages, format);
  // The others wait for the first call, so that only one request is refused.
  const first = firstCalls.get(judge);
  if (first) return first.then(call);
  const reply = call();
  firstCalls.set(
    judge,
    reply.catch(() => {}),
  );
  return reply;
}

async function callOrFallBack(judge: ModelCaller, messages: Message[], format: ReplyFormat): Promise<Reply | Unscored> {
  const { id } = judge.release;
  if (takesSchema.get(id) === false) return judge.call({ messages });
  const reply = await judge.call({ messages, response_format: format });
  if (wasAccepted(reply)) takesSchema.set(id, true);
  if (takesSchema.get(id) || judge.stopped || (!isUnscored(reply) && reply.blocked)) return reply;

  // Providers word this refusal in many ways, so it is known by the same request working without the schema.
  const plain = await judge.call({ messages });
  if (wasAccepted(plain) && !takesSchema.has(id)) takesSchema.set(id, false);
  return plain;
}

/** A policy can block a request before its parameters are read, so a block shows nothing. */
function wasAccepted(reply: Reply | Unscored): boolean {
  return !isUnscored(reply) && reply.fault !== 'rejected' && !reply.blocked;
}
