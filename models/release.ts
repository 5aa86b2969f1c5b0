import { z } from 'zod';
import { contentHash } from './hash.ts';
import { isInstruction, type Message } from './message.ts';

// A rule that touched these would change which model answers, or what it is asked.
export const Param = z
  .string()
  .refine((name) => !['model', 'messages', 'stream'].includes(name), 'cannot be changed by a rule');

export const ParamRules = z.strictObject({
  drop: z.array(Param).default([]),
  rename: z.record(Param, Param).default({}),
  set: z.record(Param, z.unknown()).default({}),
});
export type ParamRules = z.infer<typeof ParamRules>;

export interface Provider {
  baseUrl: string;
  /** The variable that holds the key. Keys are read when a call is made, and never stored. */
  apiKeyEnv?: string;
  /** Set for Azure's classic API, which has a URL for each deployment. */
  apiVersion?: string;
}

export interface ToolDefinition {
  name: string;
  description?: string;
  parameters?: Record<string, unknown>;
}

/** Everything that decides how a request is answered. `id` is the hash of the rest. */
export interface Release {
  id: string;
  provider: Provider;
  model: string;
  params: ParamRules;
  prompt?: string;
  tools: ToolDefinition[];
}

export function makeRelease(content: Omit<Release, 'id'>): Release {
  return { id: contentHash(content), ...content };
}

export interface ChatRequest {
  messages: Message[];
  [param: string]: unknown;
}

/** The one place where a release is applied to a request, so that what was tested is what is served. */
export function providerRequest(release: Release, request: ChatRequest): ChatRequest {
  const { prompt, tools, params } = release;
  const { messages, ...sent } = request;
  if (tools.length > 0 && sent.tools == null && sent.functions == null) {
    sent.tools = tools.map((definition) => ({ type: 'function', function: definition }));
  }
  const kept = Object.entries(sent)
    .filter(([name]) => !params.drop.includes(name))
    .map(([name, value]): [string, unknown] => [
      (Object.hasOwn(params.rename, name) && params.rename[name]) || name,
      value,
    ]);
  const addPrompt = prompt && !messages.some(isInstruction);
  return {
    ...Object.fromEntries(kept),
    ...params.set,
    model: release.model,
    messages: addPrompt ? [{ role: 'system', content: prompt }, ...messages] : messages,
  };
}

export function apiKeyOf({ apiKeyEnv }: Provider): string | undefined {
  return (apiKeyEnv && process.env[apiKeyEnv]?.trim()) || undefined;
}

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
}

/** Where a release's chat requests go, and with what key. */
export function endpointOf({ provider, model }: Release): Endpoint {
  const { baseUrl, apiVersion } = provider;
  const apiKey = apiKeyOf(provider);
  if (!apiVersion)
    return { url: `${baseUrl}/chat/completions`, headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {} };
  const deployment = `${baseUrl.replace(/\/openai$/, '')}/openai/deployments/${encodeURIComponent(model)}`;
  return {
    url: `${deployment}/chat/completions?api-version=${apiVersion}`,
    headers: apiKey ? { 'api-key': apiKey } : {},
  };
}
