import { z } from 'zod';
import { contextMessage, Message } from '../models/message.ts';
import { Check } from './checks.ts';

const unlessMissing =
  (message: string) =>
  ({ input }: { input?: unknown }): string | undefined =>
    input == null ? undefined : message;

export const Id = z
  .union([z.string().trim().min(1).max(200), z.int()], { error: unlessMissing('must be a name or a whole number') })
  .transform(String);

export const Input = z.union([z.string().regex(/\S/), z.array(Message).min(1)], {
  error: unlessMissing('must be a question, or a list of chat messages such as {"role": "user", "content": "..."}'),
});

export const Context = z.array(z.strictObject({ id: Id, text: z.string() }));

/** Any JSON. Every reader gives only that, and checking it again would be most of the cost of loading a case. */
const Fixture = z.unknown().refine((result) => result !== undefined);

export const Case = z.strictObject({
  id: Id,
  category: z.string().trim().min(1),
  input: Input,
  context: Context.optional(),
  tool_results: z
    .array(
      z.strictObject({ name: z.string(), arguments: z.record(z.string(), z.unknown()).optional(), result: Fixture }),
    )
    .optional(),
  reference: z.union([z.string(), z.number()]).transform(String).optional(),
  checks: z.array(Check).optional(),
  /** For a case that was made from a conversation. It has no part in grading. */
  origin: z
    .strictObject({ conversation: Id, day: z.string(), because: z.string(), confirmed_by: z.string() })
    .optional(),
});
export type Case = z.infer<typeof Case>;

/** What a model is asked: the input, with its retrieved text just before the last question. */
export function messagesOf({ input, context }: Pick<Case, 'input' | 'context'>): Message[] {
  const messages: Message[] = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  if (!context?.length) return messages;
  const question = messages.findLastIndex(({ role }) => role === 'user');
  return messages.toSpliced(question < 0 ? messages.length : question, 0, contextMessage(context));
}
