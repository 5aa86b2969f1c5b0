import type { IncomingHttpHeaders } from 'node:http';
import { parseJson } from '../../util/json.ts';
import { apiKeyOf, type Provider, type ProviderEndpoint, type Release } from '../release.ts';
import { blockedReply, type Fault, type Reply } from '../reply.ts';
import type { ModelApi } from './apis.ts';
import { chat } from './chat.ts';
import { CONVENTIONS } from './conventions.ts';
import { readProviderError } from './errors.ts';
import { messages } from './messages.ts';
import { responses } from './responses.ts';
import type { Wire, WireConventions } from './wire.ts';

/** Everything that depends on which API a request uses. */
export const WIRES: Record<ModelApi, Wire & WireConventions> = {
  chat: { ...chat, ...CONVENTIONS.chat },
  responses: { ...responses, ...CONVENTIONS.responses },
  messages: { ...messages, ...CONVENTIONS.messages },
};

/** Returns the URL and the headers for a release's requests. */
export function endpointOf({ provider, model }: Release, api: ModelApi = 'chat'): ProviderEndpoint {
  const { path, perDeployment } = WIRES[api];
  return { url: urlOf(provider, api, path, perDeployment ? model : undefined), headers: headersOf(provider, api) };
}

/** Returns the URL of any path, such as `models`. Give `model` if Azure's classic API has it under each deployment. */
export function urlOf(provider: Provider, api: ModelApi, path: string, model?: string): string {
  return WIRES[api].url(provider, path, model);
}

/** Returns the API's own headers, the provider's configured ones, and its key. */
export function headersOf(provider: Provider, api: ModelApi): Record<string, string> {
  const wire = WIRES[api];
  const key = apiKeyOf(provider);
  return { ...wire.defaultHeaders, ...configuredHeaders(provider), ...(key && wire.keyHeaders(provider, key)) };
}

function configuredHeaders({ headers = {} }: Provider): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

/**
 * Returns the app's headers that go on to the provider, in place of those from `headersOf`. `sameAccount` says that
 * the app's choice of a project or a workspace was meant for this provider's key.
 */
export function forwardedHeaders(
  provider: Provider,
  api: ModelApi,
  appHeaders: IncomingHttpHeaders,
  { sameAccount }: { sameAccount: boolean },
): Record<string, string> {
  const { versionHeader, betaHeader, accountHeaders } = WIRES[api];
  const configured = provider.headers && configuredHeaders(provider);
  const forwarded: Record<string, string> = {};
  const forward = (name: string, before?: string): void => {
    const value = appHeaders[name];
    if (value && typeof value === 'string') forwarded[name] = before ? `${before},${value}` : value;
  };
  if (versionHeader) forward(versionHeader);
  forward(betaHeader, configured?.[betaHeader]);
  // An operator who configures any of these has chosen who is billed.
  if (sameAccount && !accountHeaders.some((name) => configured?.[name]))
    for (const name of accountHeaders) forward(name);
  return forwarded;
}

/** A provider's reply, unparsed. */
export interface RawReply {
  status: number;
  streamed: boolean;
  text: string;
}

/** Returns undefined for an error, unless it is a content policy's block, which is an answer of a kind. */
export function parseReply(api: ModelApi, { status, streamed, text }: RawReply): Reply | undefined {
  if (status !== 200) return readProviderError(status, text).kind === 'blocked' ? blockedReply() : undefined;
  return streamed ? WIRES[api].streamReader().push(text).reply() : WIRES[api].readReply(parseJson(text));
}

export function faultOf({ status }: RawReply, reply: Reply | undefined): Fault | undefined {
  return reply ? reply.fault : status === 400 ? 'rejected' : 'error';
}
