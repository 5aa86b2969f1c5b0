import { DONE, event } from './events.ts';

export const usage = { prompt_tokens: 9, completion_tokens: 4, total_tokens: 13 };
export const ANSWER = 'Crème 🍮, "usage":null';
export const choices = (delta: object, finish_reason: string | null = null) => [{ index: 0, delta, finish_reason }];

/** As OpenAI streams, with and without `include_usage`. */
export function streamOf(asked: boolean) {
  const chunks = [choices({ role: 'assistant', content: '' }), choices({ content: ANSWER }), choices({}, 'stop')].map(
    (own) => ({ id: 'chatcmpl-1', choices: own, ...(asked && { usage: null }), obfuscation: 'x' }),
  );
  return [...chunks, ...(asked ? [{ id: 'chatcmpl-1', choices: [], usage }] : [])].map(event).join('') + DONE;
}
