import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { contentHash } from '../util/hash.ts';
import { ACCOUNT_HEADERS } from './wires/account-headers.ts';
import { MODEL_APIS } from './wires/apis.ts';

// A parameter rule may not change these, since they decide which model answers and what it is asked.
export const ParamName = z
  .string()
  .refine((name) => !['model', 'messages', 'input', 'stream'].includes(name), 'cannot be changed by a rule');

export const ParamRules = z.strictObject({
  drop: z.array(ParamName).default([]),
  rename: z.record(ParamName, ParamName).default({}),
  set: z.record(ParamName, z.unknown()).default({}),
});
export type ParamRules = z.infer<typeof ParamRules>;

/** One of a suite's prompts. `template` may hold {{variables}}. */
export const Prompt = z.object({ name: z.string(), template: z.string() }).meta({ id: 'Prompt' });
export type Prompt = z.infer<typeof Prompt>;

export const ToolDefinition = z.object({
  name: z.string(),
  description: z.string().optional(),
  parameters: z.record(z.string(), z.unknown()).optional(),
});
export type ToolDefinition = z.infer<typeof ToolDefinition>;

export const Provider = z.object({
  baseUrl: z.string(),
  /** The variable that holds the key. Keys are read when a call is made, and never stored. */
  apiKeyEnv: z.string().optional(),
  /** Set for Azure's classic API, which has a URL for each deployment. */
  apiVersion: z.string().optional(),
  /** Sent with every request. They are stored, so they never hold a key. */
  headers: z.record(z.string(), z.string()).optional(),
});
export type Provider = z.infer<typeof Provider>;

/** Everything that decides how a request is answered. The key's variable is not part of the id, so it can change. */
export const Release = z
  .object({
    id: z.string(),
    provider: Provider,
    model: z.string(),
    /** The API that it must be called on. Without one, it is called on the API that the app used. */
    api: z.enum(MODEL_APIS).optional(),
    params: ParamRules,
    tools: z.array(ToolDefinition),
    /** The main prompt. */
    prompt: z.string().optional(),
    /** The other prompts, by name. */
    prompts: z.record(z.string(), z.string()).optional(),
    /** Whether the prompts are templates. If not, they are plain text, braces included. */
    templated: z.boolean().optional(),
  })
  .meta({ id: 'Release' });
export type Release = z.infer<typeof Release>;

/** The parts of a release that are applied to a request. */
export type RequestTemplate = Omit<Release, 'id' | 'provider'>;

/**
 * Replaces the key's variable when an id is hashed. Version 0.1.0 hashed the real name, so the usual name keeps its ids
 * valid.
 */
const ANY_KEY = 'OPENAI_API_KEY';

function idWith(content: Omit<Release, 'id'>, apiKeyEnv: string | undefined): string {
  return contentHash({ ...content, id: undefined, provider: { ...content.provider, apiKeyEnv } });
}

export function makeRelease(content: Omit<Release, 'id'>): Release {
  return { ...content, id: idWith(content, content.provider.apiKeyEnv && ANY_KEY) };
}

export function isSameRelease(a: Release, b: Release): boolean {
  return idWith(a, undefined) === idWith(b, undefined);
}

/**
 * Returns the other ids that a release may have had: in 0.1.0, or before a key was added to or removed from its
 * provider.
 */
export function formerIds(release: Release): string[] {
  const ids = [release.provider.apiKeyEnv, ANY_KEY, undefined].map((apiKeyEnv) => idWith(release, apiKeyEnv));
  return [...new Set(ids)].filter((id) => id !== release.id);
}

export interface ProviderEndpoint {
  url: string;
  headers: Record<string, string>;
}

export function apiKeyOf({ apiKeyEnv }: Pick<Provider, 'apiKeyEnv'>): string | undefined {
  return (apiKeyEnv && process.env[apiKeyEnv]?.trim()) || undefined;
}

/**
 * Whether one release can read what the other stored with its provider, such as a response. A different key may mean a
 * different account, so give both releases their current keys before calling this.
 */
export function sharesProviderState({ provider: a }: Release, { provider: b }: Release): boolean {
  if (a.baseUrl !== b.baseUrl || a.apiKeyEnv !== b.apiKeyEnv) return false;
  return a.headers === b.headers || isDeepStrictEqual(accountOf(a), accountOf(b));
}

const ACCOUNT_HEADER_NAMES = Object.values(ACCOUNT_HEADERS).flat();

function accountOf({ headers = {} }: Provider): (string | undefined)[] {
  const entries = Object.entries(headers);
  return ACCOUNT_HEADER_NAMES.map((wanted) => entries.findLast(([name]) => name.toLowerCase() === wanted)?.[1]);
}
