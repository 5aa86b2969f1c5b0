import { z } from 'zod';
import type { Shaping } from '../providers/wires/apply.ts';
import { contentHash } from './hash.ts';

// A rule that touched these would change which model answers, or what it is asked.
export const Param = z
  .string()
  .refine((name) => !['model', 'messages', 'input', 'stream'].includes(name), 'cannot be changed by a rule');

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

/** Everything that decides how a request is answered. `id` is the hash of the rest. */
export interface Release extends Shaping {
  id: string;
  provider: Provider;
}

export function makeRelease(content: Omit<Release, 'id'>): Release {
  return { id: contentHash(content), ...content };
}

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
}

export function apiKeyOf({ apiKeyEnv }: Pick<Provider, 'apiKeyEnv'>): string | undefined {
  return (apiKeyEnv && process.env[apiKeyEnv]?.trim()) || undefined;
}

/** Whether what one release left with its provider, such as a stored response, is there for the other. */
export function shareState({ provider: a }: Release, { provider: b }: Release): boolean {
  return a.baseUrl === b.baseUrl && a.apiKeyEnv === b.apiKeyEnv;
}
