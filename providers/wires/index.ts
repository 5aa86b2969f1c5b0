import { parseJson } from '../../util/json.ts';
import { apiKeyOf, type ProviderEndpoint, type Release } from '../release.ts';
import type { Fault, Reply } from '../reply.ts';
import type { ModelApi } from './apis.ts';
import { chat } from './chat.ts';
import { responses } from './responses.ts';
import type { Wire } from './wire.ts';

export const WIRES: Record<ModelApi, Wire> = { chat, responses, messages: { ...chat, path: 'messages' } };

/** Returns the URL and the authentication headers for a release's requests. */
export function endpointOf({ provider, model }: Release, api: ModelApi = 'chat'): ProviderEndpoint {
  const { baseUrl, apiVersion } = provider;
  const apiKey = apiKeyOf(provider);
  const { path, perDeployment } = WIRES[api];
  if (!apiVersion) return { url: `${baseUrl}/${path}`, headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {} };
  const deployment = perDeployment ? `/deployments/${encodeURIComponent(model)}` : '';
  const url = `${baseUrl.replace(/\/openai$/, '')}/openai${deployment}/${path}?api-version=${apiVersion}`;
  return { url, headers: apiKey ? { 'api-key': apiKey } : {} };
}

/** A provider's reply, unparsed. */
export interface RawReply {
  status: number;
  streamed: boolean;
  text: string;
}

export function parseReply(api: ModelApi, { status, streamed, text }: RawReply): Reply | undefined {
  if (status !== 200) return undefined;
  return streamed ? WIRES[api].streamReader().push(text).reply() : WIRES[api].readReply(parseJson(text));
}

export function faultOf({ status }: RawReply, reply: Reply | undefined): Fault | undefined {
  return reply ? reply.fault : status === 400 ? 'rejected' : 'error';
}
