import { APIError } from 'openai';
import { errorMessage } from '../../util/errors.ts';
import type { Release } from '../release.ts';

/**
 * Why a call gave no reply. `rejected` concerns only this request. `throttled` and `unavailable` are worth a retry. The
 * other kinds will happen to every call to the release.
 */
export type CallFailureKind = 'rejected' | 'throttled' | 'unavailable' | 'authentication' | 'quota' | 'unknown_model';

export interface CallFailure {
  kind: CallFailureKind;
  /** Status and error code only. A provider's message can quote the request, and so a customer. */
  summary: string;
  /** The provider's own message. Show it only for requests that hold no customer text. */
  message: string;
  param?: string;
  retryAfterMs?: number;
}

export function isCallFailure(value: object): value is CallFailure {
  return 'kind' in value;
}

export function failureOf(error: unknown): CallFailure {
  if (!isApiError(error) || error.status === undefined) {
    const summary = errorMessage(rootCause(error));
    return { kind: 'unavailable', summary, message: summary };
  }
  const code = [error.code, error.type].find((word) => typeof word === 'string' && /^\w{1,60}$/.test(word));
  return {
    kind: kindOf(error.status, [error.code, error.type]),
    summary: `HTTP ${error.status}${code ? ` ${code}` : ''}`,
    message: error.message,
    param: error.param ?? undefined,
    retryAfterMs: retryAfterOf(error.headers),
  };
}

function isApiError(error: unknown): error is APIError {
  return error instanceof APIError;
}

function kindOf(status: number, codes: unknown[]): CallFailureKind {
  // OpenAI reports an empty account as a 429, in either field.
  if (status === 402 || codes.includes('insufficient_quota')) return 'quota';
  if (status === 404 || codes.includes('model_not_found')) return 'unknown_model';
  if (status === 401 || status === 403) return 'authentication';
  if (status === 429) return 'throttled';
  return [400, 413, 422].includes(status) ? 'rejected' : 'unavailable';
}

function retryAfterOf(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const candidates = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    Number.parseFloat(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  return candidates.find((ms) => ms >= 0);
}

function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

/** Tells the user why a release does not answer, and what to do about it. */
export function explainFailure(failure: CallFailure, release: Release): string {
  const { model, provider } = release;
  const key = provider.apiKeyEnv ?? "the provider's api_key_env";
  const advice: Record<CallFailureKind, string> = {
    rejected: `the provider rejects even a trial request (${failure.message}). ${suggestedFix(failure, release)}`,
    throttled: `the provider keeps throttling (${failure.summary}). Try again later, or raise the account's rate limit`,
    unavailable: `the provider is not answering (${failure.summary}). Check its base URL, and try again`,
    authentication: `the provider refused the key (${failure.summary}). Check ${key}`,
    quota: `the account is out of credit (${failure.summary}). Add credit, and try again`,
    unknown_model: `the provider does not serve this model (${failure.summary}). Check its name and the base URL`,
  };
  return `${model}: ${advice[failure.kind]}.`;
}

/** The change to config/models.yaml that would get a rejected request through. */
function suggestedFix({ param, message }: CallFailure, { model, params }: Release): string {
  const name =
    param ?? /(?:parameter|argument|value|field)[^'"`:]{0,20}[: ] ?['"`]?([a-z_]{1,40})\b/i.exec(message)?.[1];
  const where = `for ${model} in config/models.yaml`;
  if (!name || /^(messages|model)\b/.test(name)) return `Check its name, its key and its params ${where}`;
  if (name.startsWith('tools')) return 'Check the tools file, and that this model takes tools on Chat Completions';
  const instead = /[Uu]se ['"`]?(\w+)['"`]? instead/.exec(message)?.[1];
  if (name in params.set)
    return `${instead ? `Set ${instead} in place of` : 'Change or remove'} ${name} under params.set ${where}`;
  return `Add "params: { ${instead ? `rename: { ${name}: ${instead} }` : `drop: [${name}]`} }" ${where}`;
}
