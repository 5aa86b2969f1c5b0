import { z } from 'zod';
import type { ModelsConfig, SuiteConfig } from '../../project/schema/config.ts';
import type { Release } from '../../providers/release.ts';
import { longestRolloutMs } from '../../rollout/plan.ts';
import { DAY_MS, daysBefore } from '../../util/days.ts';
import { contentHash } from '../../util/hash.ts';

const PURPOSES = ['assistant', 'judge', 'candidate', 'rollback'] as const;

export const ModelUse = z.object({
  suite: z.string(),
  as: z.enum(PURPOSES),
  /**
   * Set when a rollout needs the model: as its candidate, as what a rollback returns to, or as the judge that it
   * started with before another was applied.
   */
  rolloutId: z.string().nullable(),
});
export type ModelUse = z.infer<typeof ModelUse>;

/** A use, with the applied config of its suite. */
export interface StoredModelUse extends ModelUse {
  release: Release;
  config: SuiteConfig;
  models: ModelsConfig;
  /** Those that an open rollout started with, for a model that the applied files no longer list. */
  frozenModels?: ModelsConfig | null;
}

/** What its provider has said of a model. */
export interface ModelStatus {
  listedRetiresOn: string | null;
  gone: boolean;
  /** The name that it last answered the daily check with, and when. */
  answeredBy: string | null;
  answeredAt: Date | null;
}

export interface ModelInventory {
  uses: StoredModelUse[];
  statuses: (ModelStatus & { baseUrl: string; name: string })[];
}

/** Days are YYYY-MM-DD in UTC. */
export interface ModelInUse {
  /** Stands for the base URL and the name. */
  id: string;
  /** One release on it, to reach it by. */
  release: Release;
  uses: ModelUse[];
  status: ModelStatus | undefined;
  /** The first day on which it is not served. */
  retiresOn: string | undefined;
  dateFrom: 'config' | 'provider' | undefined;
  /** A rollout started at any hour of this day ends in time. Only an assistant takes a rollout to replace. */
  lastSafeStart: string | undefined;
}

/** The soonest to retire comes first. */
export function modelsInUse({ uses, statuses: known }: ModelInventory): ModelInUse[] {
  const idOf = ({ release }: StoredModelUse): string => contentHash([release.provider.baseUrl, release.model]);
  const ordered = uses.toSorted(
    (a, b) => PURPOSES.indexOf(a.as) - PURPOSES.indexOf(b.as) || a.suite.localeCompare(b.suite),
  );
  const groups = new Map<string, [StoredModelUse, ...StoredModelUse[]]>();
  for (const use of ordered) {
    const group = groups.get(idOf(use));
    if (group) group.push(use);
    else groups.set(idOf(use), [use]);
  }
  const rank = ({ retiresOn = 'never', release, id }: ModelInUse): string => `${retiresOn} ${release.model} ${id}`;
  return [...groups].map(([id, group]) => modelOf(id, group, known)).sort((a, b) => rank(a).localeCompare(rank(b)));
}

function modelOf(id: string, uses: [StoredModelUse, ...StoredModelUse[]], all: ModelInventory['statuses']): ModelInUse {
  const [{ release }] = uses;
  const known = all.find(({ baseUrl, name }) => baseUrl === release.provider.baseUrl && name === release.model);
  const [configured] = uses
    .flatMap(
      ({ models, frozenModels }) =>
        (models.models[release.model] ?? frozenModels?.models[release.model])?.retires ?? [],
    )
    .sort();
  const retiresOn = configured ?? known?.listedRetiresOn ?? undefined;
  const lengths = uses.filter(({ as }) => as === 'assistant').map(({ config }) => longestRolloutMs(config));
  return {
    id,
    release,
    uses: uses.map(({ suite, as, rolloutId }) => ({ suite, as, rolloutId })),
    status: known,
    retiresOn,
    dateFrom: configured ? 'config' : retiresOn ? 'provider' : undefined,
    lastSafeStart:
      retiresOn && lengths.length > 0 ? daysBefore(retiresOn, Math.ceil(Math.max(...lengths) / DAY_MS) + 1) : undefined,
  };
}

/** The suite that a notice about a model belongs to, when there is but one. */
export function onlySuite({ uses }: ModelInUse): string | undefined {
  return new Set(uses.map(({ suite }) => suite)).size === 1 ? uses[0]?.suite : undefined;
}
