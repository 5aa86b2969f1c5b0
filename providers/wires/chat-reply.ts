import { z } from 'zod';
import { Message } from '../message.ts';
import { MAX_CHOICES, type Reply, replyOf, type Usage } from '../reply.ts';
import { finishOf, isPolicyError } from './finish-reason.ts';

const Count = z.int().min(0);
/** A detail that cannot be read does not cost the totals. */
const Detail = Count.nullish().catch(null);

const ChatUsage = z.object({
  prompt_tokens: Count,
  completion_tokens: Count,
  total_tokens: Detail,
  prompt_tokens_details: z.object({ cached_tokens: Detail, cache_write_tokens: Detail }).nullish().catch(null),
  // The names that DeepSeek, Mistral, Together and LiteLLM use, in that order.
  prompt_cache_hit_tokens: Detail,
  num_cached_tokens: Detail,
  cached_tokens: Detail,
  cache_creation_input_tokens: Detail,
});

const Completion = z.object({
  model: z.string().nullish(),
  choices: z
    .array(
      z.object({
        message: Message.extend({ role: z.literal('assistant').catch('assistant') }).optional(),
        finish_reason: z.string().nullish(),
      }),
    )
    .max(MAX_CHOICES),
  usage: ChatUsage.nullish().catch(null),
});

/** Returns undefined when the body is not a completion. A 200 can carry an error object or a proxy's HTML page. */
export function readCompletion(body: unknown): Reply | undefined {
  const { data } = Completion.safeParse(body);
  const choice = data?.choices[0];
  const finish = finishOf(choice?.finish_reason);
  // Only a policy block may come with no message.
  const message = choice?.message ?? (finish === 'content_filter' ? { role: 'assistant' as const } : undefined);
  if (!data || !message || finish === 'error') return policyBlockIn(body);
  return {
    ...replyOf(message, finish),
    model: data.model || undefined,
    usage: data.usage ? usageOf(data.usage) : undefined,
  };
}

/** Reads a body that holds an error. Only a policy block is a reply, since the user got a refusal. */
export function policyBlockIn(body: unknown): Reply | undefined {
  const error = (body as { error?: unknown } | null | undefined)?.error;
  return isPolicyError(error) ? replyOf({ role: 'assistant', content: null }, 'content_filter') : undefined;
}

function usageOf(usage: z.infer<typeof ChatUsage>): Usage {
  const { prompt_tokens, completion_tokens, prompt_tokens_details: details } = usage;
  const read =
    details?.cached_tokens || usage.prompt_cache_hit_tokens || usage.num_cached_tokens || usage.cached_tokens || 0;
  const written = details?.cache_write_tokens || usage.cache_creation_input_tokens || 0;
  // Tokens that are only in the total are reasoning, which xAI and Gemini bill as output, unless they match the cache's.
  const apart = Math.max(0, (usage.total_tokens ?? 0) - prompt_tokens - completion_tokens);
  const cacheApart = apart === read + written ? apart : 0;
  const input = prompt_tokens + cacheApart;
  const cachedInput = Math.min(read, input);
  const cacheWrite = Math.min(written, input - cachedInput);
  return {
    input,
    output: completion_tokens + apart - cacheApart,
    ...(cachedInput > 0 && { cachedInput }),
    ...(cacheWrite > 0 && { cacheWrite }),
  };
}
