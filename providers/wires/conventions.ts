import type { ErrorType } from '@anthropic-ai/sdk/resources/shared';
import { ACCOUNT_HEADERS } from './account-headers.ts';
import type { ModelApi } from './apis.ts';
import { inSignedChatLoop, inSignedMessagesLoop, inSignedResponsesLoop } from './signed-reasoning.ts';
import type { WireConventions } from './wire.ts';

// How each maker's APIs are addressed, and what they expect besides a body.

type MakerConventions = Omit<WireConventions, 'historyOf' | 'inSignedToolLoop'>;

const nonEmpty = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** Chat Completions and Responses share these. */
const OPENAI: MakerConventions = {
  url({ baseUrl, apiVersion }, path, deployment) {
    if (!apiVersion) return `${baseUrl}/${path}`;
    const under = deployment === undefined ? '' : `/deployments/${encodeURIComponent(deployment)}`;
    return `${baseUrl.replace(/\/openai$/, '')}/openai${under}/${path}?api-version=${apiVersion}`;
  },
  defaultHeaders: {},
  keyHeaders: ({ apiVersion }, key): Record<string, string> =>
    apiVersion ? { 'api-key': key } : { authorization: `Bearer ${key}` },
  keyHeader: 'api-key',
  betaHeader: 'openai-beta',
  accountHeaders: ACCOUNT_HEADERS.openai,
  userOf: ({ safety_identifier, user }) => nonEmpty(safety_identifier) ?? nonEmpty(user),
  errorBody: ({ code, message }) => ({ error: { message, type: 'changeover_error', param: null, code } }),
};

const ERROR_TYPES: Record<number, ErrorType | 'request_too_large'> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
};

const ANTHROPIC: MakerConventions = {
  // Anthropic's own clients take a base URL without the version, and servers with several APIs give one with it.
  url: ({ baseUrl }, path) => `${baseUrl.replace(/\/v1$/, '')}/v1/${path}`,
  // Every server knows this version, and it takes all that the later one does, as well as `temperature`.
  defaultHeaders: { 'anthropic-version': '2023-06-01' },
  // Anthropic takes either header. Other servers of this API take only one of them.
  keyHeaders: (_provider, key) => ({ 'x-api-key': key, authorization: `Bearer ${key}` }),
  keyHeader: 'x-api-key',
  versionHeader: 'anthropic-version',
  betaHeader: 'anthropic-beta',
  accountHeaders: ACCOUNT_HEADERS.anthropic,
  userOf: ({ metadata }) => nonEmpty((metadata as { user_id?: unknown } | null | undefined)?.user_id),
  errorBody: ({ status, code, message }) => ({
    type: 'error',
    error: { type: ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error'), message, code },
  }),
};

export const CONVENTIONS: Record<ModelApi, WireConventions> = {
  chat: { ...OPENAI, historyOf: ({ messages }) => messages, inSignedToolLoop: inSignedChatLoop },
  responses: { ...OPENAI, historyOf: ({ input }) => input, inSignedToolLoop: inSignedResponsesLoop },
  messages: { ...ANTHROPIC, historyOf: ({ messages }) => messages, inSignedToolLoop: inSignedMessagesLoop },
};
