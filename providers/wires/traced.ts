import type { ModelApi } from './apis.ts';
import type { RequestBody } from './apply.ts';

// What a trace says about the API that a call used.

/** The settings that an SDK may record, though it does not send them on this API. */
const UNSENT_PARAMS: Partial<Record<ModelApi, string[]>> = {
  responses: ['stop', 'seed', 'frequency_penalty', 'presence_penalty'],
};

/** Recognises an API from a name such as `openai.responses`, `chat_completions` or the object type `response`. */
export function apiFromName(name: unknown): ModelApi | undefined {
  if (typeof name !== 'string') return undefined;
  if (/(^|\.)responses?$/.test(name)) return 'responses';
  return /^(chat[._]completions?|openai\.chat)$/.test(name) ? 'chat' : undefined;
}

export function sentParams(api: ModelApi | undefined, params: RequestBody): RequestBody {
  const unsent = api && UNSENT_PARAMS[api];
  return Object.fromEntries(Object.entries(params).filter(([name]) => !unsent?.includes(name)));
}
