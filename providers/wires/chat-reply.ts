import { z } from 'zod';
import { Message } from '../message.ts';
import { MAX_CHOICES, messageFault, type Reply } from '../reply.ts';

const Completion = z.object({
  model: z.string().nullish(),
  choices: z
    .array(
      z.object({
        message: Message.extend({ role: z.literal('assistant').catch('assistant') }),
        finish_reason: z.string().nullish(),
      }),
    )
    .max(MAX_CHOICES),
  usage: z
    .object({ prompt_tokens: z.int().min(0), completion_tokens: z.int().min(0) })
    .nullish()
    .catch(null),
});

/** Returns undefined when the body is not a completion. A 200 can carry an error object or a proxy's HTML page. */
export function readCompletion(body: unknown): Reply | undefined {
  const { data } = Completion.safeParse(body);
  const choice = data?.choices[0];
  if (!choice || choice.finish_reason === 'error') return undefined;
  return {
    message: choice.message,
    fault: messageFault(choice.message, choice.finish_reason),
    ...(choice.finish_reason === 'content_filter' && { blocked: true }),
    model: data.model || undefined,
    usage: data.usage ? { input: data.usage.prompt_tokens, output: data.usage.completion_tokens } : undefined,
  };
}
