import type { Finish } from '../reply.ts';
import { readProviderError } from './errors.ts';

/** The words that real servers use, in lower case. Gateways often pass on the word of the provider behind them. */
const REASONS: Record<Exclude<Finish, 'unknown'>, string[]> = {
  stop: [
    'stop',
    'stop_sequence',
    'end_turn',
    'eos',
    'eos_token',
    'complete',
    'completed',
    'tool_calls',
    'tool_call',
    'tool_use',
    'function_call',
  ],
  length: [
    'length',
    'model_length',
    'max_tokens',
    'max_output_tokens',
    'model_context_window_exceeded',
    'abort',
    'insufficient_system_resource',
    'reasoning_deadline_exceeded',
  ],
  content_filter: [
    'content_filter',
    'content_filtered',
    'refusal',
    'sensitive',
    'guardrail_intervened',
    'safety',
    'recitation',
    'blocklist',
    'prohibited_content',
    'spii',
  ],
  error: ['error'],
};

const FINISHES = new Map(
  Object.entries(REASONS).flatMap(([finish, words]) => words.map((word) => [word, finish as Finish])),
);

/** Some servers give no reason for a normal stop. A reason that is not known is never taken for one. */
export function finishOf(reason: string | null | undefined): Finish {
  if (!reason) return 'stop';
  // Gemini adds its own word after a colon, and traces from the AI SDK have dashes.
  const [word = ''] = reason.toLowerCase().replaceAll('-', '_').split(':', 1);
  return FINISHES.get(word) ?? 'unknown';
}

/** Whether an error that came with a 200, in a body or in a stream, is a content policy's block. */
export function isPolicyError(error: unknown): boolean {
  return error != null && readProviderError(400, JSON.stringify({ error })).kind === 'blocked';
}
