import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import type { ModelApi } from './apis.ts';

/**
 * What a provider's error means. `rejected` and `blocked`, which is a content policy's refusal, concern one request.
 * `throttled` and `unavailable` are worth a retry. The other kinds will happen again until someone acts: `wrong_api`
 * means that the model takes this request only on another API.
 */
export type ProviderErrorKind =
  'rejected' | 'blocked' | 'throttled' | 'unavailable' | 'authentication' | 'quota' | 'unknown_model' | 'wrong_api';

export interface ProviderError {
  kind: ProviderErrorKind;
  /** The provider's own words. They can quote the request, and so a customer. */
  message: string;
  /** A single word, so it is safe to log. */
  code?: string;
  /** The parameter that the provider objects to. */
  param?: string;
}

const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);
const Code = lenient(z.string().regex(/^[a-z]\w{0,59}$/i));

/** How servers built on pydantic, such as Mistral's and vLLM, list the fields that they reject. */
const FieldErrors = z.array(z.object({ loc: z.array(z.union([z.string(), z.number()])), msg: z.string() })).min(1);

const ErrorFields = z.object({
  message: lenient(z.union([z.string(), z.object({ detail: FieldErrors }).transform(({ detail }) => detail)])),
  detail: lenient(z.union([z.string(), FieldErrors])),
  param: lenient(z.string()),
  code: Code,
  type: Code,
  // Gemini
  status: Code,
  // Anthropic
  details: lenient(z.object({ error_code: Code })),
  // Azure
  innererror: lenient(z.object({ code: Code })),
  // OpenRouter
  metadata: lenient(z.object({ error_type: Code, flagged_input: lenient(z.string()) })),
});
type ErrorFields = z.infer<typeof ErrorFields>;

/** Most providers put the fields under `error`. Ollama has only text there, and Mistral has no such key. */
const ErrorBody = z.union([
  z.object({ error: ErrorFields }).transform(({ error }) => error),
  z.object({ error: z.string() }).transform(({ error }): ErrorFields => ErrorFields.parse({ message: error })),
  ErrorFields,
]);

const POLICY_CODES = [
  'content_filter',
  'content_policy_violation',
  'ResponsibleAIPolicyViolation',
  'misalignment_policy_violation',
  'bio_policy',
  'cyber_policy',
];
const QUOTA_CODES = ['insufficient_quota', 'enforced_spend_limit_reached', 'billing_error'];

// These errors have no code of their own.
const POLICY_TEXT =
  /^Request blocked: |^Output blocked by content filtering policy|^Invalid prompt: .*\bflagged\b|requires moderation.*\bflagged\b/;
const QUOTA_TEXT = /^You have reached your specified (workspace )?API usage limits|^Your credit balance is too low/;
const BAD_KEY_TEXT = /^API key (not valid|expired)|^Incorrect API key provided/;
const WRONG_API_TEXT = [
  /only supported in v1\/responses/,
  /not supported .{0,200}in \/v1\/chat\/completions\. .{0,40}use \/v1\/responses/,
  /not a chat model and thus not supported in the v1\/chat\/completions/,
  /The chatCompletion operation does not work with/,
  /^The model '[^']+' does not support the '\/v1\/(chat\/completions|responses)' API/,
];

/** The API that a `wrong_api` error points to. Bedrock words the error alike for every model, so the name decides. */
export function apiNeededFor(message: string): ModelApi {
  if (/^The model '[^']*anthropic\./.test(message)) return 'messages';
  return message.includes("does not support the '/v1/responses'") ? 'chat' : 'responses';
}

/** Reads an HTTP error in any provider's dialect. `body` need not be JSON. */
export function readProviderError(status: number, body: string): ProviderError {
  // Gemini wraps its error in an array.
  const fields = ErrorBody.safeParse([parseJson(body)].flat()[0]).data;
  const { message, param } = describe(fields, body);
  const codes = [
    fields?.details?.error_code,
    fields?.code,
    fields?.innererror?.code,
    fields?.metadata?.error_type,
    fields?.type,
    fields?.status,
  ].filter((code) => code !== undefined);
  const flagged = fields?.metadata?.flagged_input !== undefined;
  return { kind: flagged ? 'blocked' : kindOf(status, codes, message), message, code: codes[0], param };
}

function kindOf(status: number, codes: string[], message: string): ProviderErrorKind {
  const hasCode = (wanted: string[]): boolean => codes.some((code) => wanted.includes(code));
  const says = (text: RegExp): boolean => status < 500 && text.test(message);
  if (hasCode(POLICY_CODES) || says(POLICY_TEXT)) return 'blocked';
  // An empty account can come as a 429 or a 400.
  if (status === 402 || hasCode(QUOTA_CODES) || says(QUOTA_TEXT)) return 'quota';
  if (WRONG_API_TEXT.some(says)) return 'wrong_api';
  if (status === 404 || hasCode(['model_not_found', 'invalid_model'])) return 'unknown_model';
  if (status === 401 || status === 403 || says(BAD_KEY_TEXT)) return 'authentication';
  if (status === 429) return 'throttled';
  return [400, 413, 422].includes(status) ? 'rejected' : 'unavailable';
}

const MAX_MESSAGE_CHARS = 2000;

/** Ways in which a message names a parameter: first, as Anthropic does, or after a word such as "parameter". */
const PARAM_IN_TEXT = [
  /^([a-z_]{1,40})(?:\.[\w.]{1,80})?: /,
  /^`([a-z_]{1,40})[\w.]{0,80}` /,
  /Unknown name "(\w{1,40})"/,
  /(?:parameter|argument|value|field)[^'"`:]{0,20}[: ] ?['"`]?([a-z_]{1,40})\b/i,
];

function describe(fields: ErrorFields | undefined, body: string): Pick<ProviderError, 'message' | 'param'> {
  const said = fields?.message ?? fields?.detail ?? body;
  const text =
    typeof said === 'string'
      ? said
      : said.map(({ loc, msg }) => `${loc.filter((part) => part !== 'body').join('.')}: ${msg}`).join('; ');
  const message = text.trim().slice(0, MAX_MESSAGE_CHARS);
  return { message, param: fields?.param ?? PARAM_IN_TEXT.map((pattern) => pattern.exec(message)?.[1]).find(Boolean) };
}
