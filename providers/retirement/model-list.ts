import { request } from 'undici';
import { z } from 'zod';
import { timeoutSignal } from '../../util/timeout.ts';
import { dispatcher } from '../calls/fetch.ts';
import { familyOf } from '../pins.ts';
import { apiKeyOf, type Provider } from '../release.ts';
import type { ModelApi } from '../wires/apis.ts';

/** One entry of a provider's model list. */
export interface ListedModel {
  name: string;
  aliases: string[];
  createdAt?: number;
  retiresOn?: string;
  retired?: boolean;
  replacement?: string;
}

// Names are restricted because they end up in notices, and in commands that people paste into a shell.
export const SafeModelName = z.string().regex(/^\w[\w.:/@-]{0,199}$/);

/** Unix seconds or ISO 8601. A time with no zone is read as UTC. */
const Timestamp = z
  .union([
    z.number().transform((seconds) => seconds * 1000),
    z.iso.datetime({ offset: true }).transform(Date.parse),
    z.iso.datetime({ local: true }).transform((time) => Date.parse(`${time}Z`)),
    z.iso.date().transform(Date.parse),
  ])
  .pipe(z.number().positive().max(Date.UTC(9999, 0)));

const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);

const Entry = z.object({
  id: SafeModelName,
  created: lenient(Timestamp),
  created_at: lenient(Timestamp),
  // OpenAI
  shutdown_date: lenient(Timestamp),
  // Anthropic
  retires_at: lenient(Timestamp),
  lifecycle: lenient(z.string()),
  // Azure has a date for each kind of use, and Mistral has one.
  deprecation: lenient(
    z.union([z.object({ inference: Timestamp }).transform(({ inference }) => inference), Timestamp]),
  ),
  // Mistral
  deprecation_replacement_model: lenient(SafeModelName),
  aliases: lenient(z.array(z.string())),
});

/** Leaves out what it cannot read, so that one odd entry does not hide the rest. */
export function parseModelList(body: unknown): ListedModel[] {
  const entries = z.object({ data: z.array(lenient(Entry)) }).safeParse(body).data?.data ?? [];
  return entries.flatMap((entry) => {
    if (!entry) return [];
    const retiresAt = entry.shutdown_date ?? entry.retires_at ?? entry.deprecation;
    return {
      name: entry.id.replace(/^models\//, ''),
      aliases: entry.aliases ?? [],
      createdAt: entry.created ?? entry.created_at,
      retiresOn: retiresAt === undefined ? undefined : new Date(retiresAt).toISOString().slice(0, 10),
      retired: entry.lifecycle === 'retired',
      replacement: entry.deprecation_replacement_model,
    };
  });
}

/** Returns an empty list if the provider has none or cannot give it now. `names` are the models that we use there. */
export async function fetchModelList(
  provider: Provider,
  names: string[],
  withinMs: number,
  api: ModelApi = 'chat',
): Promise<ListedModel[]> {
  const { url, headers } = listRequest(provider, names, api);
  try {
    const { body } = await request(url, { headers, dispatcher, signal: timeoutSignal(withinMs) });
    return parseModelList(await body.json());
  } catch {
    return [];
  }
}

function listRequest(
  provider: Provider,
  names: string[],
  api: ModelApi,
): { url: string; headers: Record<string, string> } {
  const { baseUrl, apiVersion } = provider;
  const key = apiKeyOf(provider);
  if (apiVersion) {
    const url = `${baseUrl.replace(/\/openai$/, '')}/openai/models?api-version=${apiVersion}`;
    return { url, headers: key ? { 'api-key': key } : {} };
  }
  const headers: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {};
  if (api !== 'messages' && !names.some((name) => familyOf(name) === 'anthropic'))
    return { url: `${baseUrl}/models`, headers };
  // Anthropic's list is not part of its OpenAI-compatible API, and is paged unless a larger limit is given.
  const own = { 'anthropic-version': '2023-06-01', ...(key && { 'x-api-key': key }) };
  return { url: `${baseUrl}/models?limit=1000`, headers: { ...headers, ...own } };
}
