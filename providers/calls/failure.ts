import { APIError } from 'openai';
import { errorMessage } from '../../util/errors.ts';
import type { Release } from '../release.ts';
import { API_TITLES } from '../wires/apis.ts';
import { apiNeededFor, type ProviderErrorKind, readProviderError } from '../wires/errors.ts';

/** Why a call gave no reply. */
export interface CallFailure {
  kind: ProviderErrorKind;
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
  const { code, ...meaning } = readProviderError(error.status, JSON.stringify(error.error) ?? '');
  return {
    ...meaning,
    summary: `HTTP ${error.status}${code ? ` ${code}` : ''}`,
    retryAfterMs: retryAfterOf(error.headers),
  };
}

function isApiError(error: unknown): error is APIError {
  return error instanceof APIError;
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
  const api = apiNeededFor(failure.message);
  const advice: Record<ProviderErrorKind, string> = {
    rejected: `the provider rejects even a trial request (${failure.message || failure.summary}). ${suggestedFix(failure, release)}`,
    blocked: `the provider's content policy blocks even a trial request (${failure.summary}). Check the prompt and the provider's filters`,
    throttled: `the provider keeps throttling (${failure.summary}). Try again later, or raise the account's rate limit`,
    unavailable: `the provider is not answering (${failure.summary}). Check its base URL, and try again`,
    authentication: `the provider refused the key (${failure.summary}). Check ${key}`,
    quota: `the account is out of credit, or at its spend limit (${failure.summary}). Add credit or raise the limit, and try again`,
    unknown_model: `the provider does not serve this model (${failure.summary}). Check its name and the base URL`,
    wrong_api: `the model takes this request only on ${API_TITLES[api]} (${failure.summary}). Add "api: ${api}" for ${model} in config/models.yaml`,
  };
  return `${model}: ${advice[failure.kind]}.`;
}

/** The change to config/models.yaml that would get a rejected request through. */
function suggestedFix({ param: name, message }: CallFailure, { model, params }: Release): string {
  const where = `for ${model} in config/models.yaml`;
  if (!name || /^(messages|model)\b/.test(name)) return `Check its name, its key and its params ${where}`;
  if (name.startsWith('tools')) return 'Check the tools file, and that this model takes tools on this API';
  const instead = /[Uu]se ['"`]?(\w+)['"`]? instead/.exec(message)?.[1];
  if (name in params.set)
    return `${instead ? `Set ${instead} in place of` : 'Change or remove'} ${name} under params.set ${where}`;
  return `Add "params: { ${instead ? `rename: { ${name}: ${instead} }` : `drop: [${name}]`} }" ${where}`;
}
