import { request } from 'undici';
import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import { timeoutSignal } from '../../util/timeout.ts';
import { dispatcher, readText } from '../calls/fetch.ts';
import type { Provider, ProviderEndpoint } from '../release.ts';
import type { ModelApi } from '../wires/apis.ts';
import { modelListEndpoint } from '../wires/model-list-endpoint.ts';

/** One entry of a provider's model list. */
export interface ListedModel {
  name: string;
  aliases: string[];
  createdAt?: number;
  retiresOn?: string;
  retired?: boolean;
  /** Still served, but closed to accounts that do not use it yet. */
  deprecated?: boolean;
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
      deprecated: entry.lifecycle === 'deprecated',
      replacement: entry.deprecation_replacement_model,
    };
  });
}

export function isAvailable({ retired, retiresOn }: ListedModel, today: string): boolean {
  return !retired && !(retiresOn && retiresOn <= today);
}

const Page = z.object({
  object: lenient(z.string()),
  data: z.array(lenient(z.object({ id: z.string() }))),
  has_more: lenient(z.boolean()),
});

/** Stops a list that never ends. */
const MAX_PAGES = 100;

/** Reads every page of a provider's list. Throws if it cannot, with a message that quotes nothing from the provider. */
export async function readModelList({ url, headers }: ProviderEndpoint, withinMs: number): Promise<ListedModel[]> {
  const signal = timeoutSignal(withinMs);
  const next = new URL(url);
  const models = new Map<string, ListedModel>();
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const response = await request(next, { headers, dispatcher, signal });
    const body = parseJson(await readText(response));
    if (response.statusCode !== 200) throw new Error(`it answered ${response.statusCode}`);
    const page = Page.safeParse(body).data;
    if (!page) throw new Error('its answer is not a list of models');
    for (const model of parseModelList(body)) models.set(model.name, model);

    // OpenAI's pages call themselves lists, and Anthropic's do not. Each has its own name for the cursor.
    const cursor = page.object === 'list' ? 'after' : 'after_id';
    const last = page.data.at(-1)?.id;
    if (!page.has_more || !last || last === next.searchParams.get(cursor)) break;
    next.searchParams.set(cursor, last);
  }
  return [...models.values()];
}

/** Returns an empty list if the provider has none or cannot give it now. `names` are the models that we use there. */
export function fetchModelList(
  provider: Provider,
  names: string[],
  withinMs: number,
  api: ModelApi = 'chat',
): Promise<ListedModel[]> {
  return readModelList(modelListEndpoint(provider, api, names), withinMs).catch(() => []);
}
