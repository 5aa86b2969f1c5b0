import { z } from 'zod';
import { type ModelUse, modelsInUse } from '../../evals/retirement/models.ts';
import type { Database } from '../../store/database.ts';
import { loadModelUses } from '../../store/models/uses.ts';
import { daysUntil } from '../../util/days.ts';
import { errorMessage } from '../../util/errors.ts';
import { endpoint } from '../http/endpoint.ts';

export interface ModelView {
  model: string;
  baseUrl: string;
  uses: ModelUse[];
  /** The first day on which it is not served, in UTC. */
  retiresOn: string | null;
  dateFrom: 'config' | 'provider' | null;
  /** 0 on the day itself, and negative after it. */
  daysLeft: number | null;
  lastSafeStart: string | null;
  gone: boolean;
}

export interface ModelCheckView {
  /** All that the check found, whether or not it has been reported before. */
  found: string[];
  models: ModelView[];
}

export const modelEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/models',
      summary: 'List the models in use, the soonest to retire first',
      action: 'read',
      input: z.object({}),
    },
    async ({ db }) => ({ body: await modelViews(db) }),
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/models/check',
      summary: 'Run the daily check now, and wait for it. 503 if it did not finish',
      action: 'check',
      input: z.strictObject({}),
    },
    ({ db, check }) =>
      check().then(
        async (found) => ({ body: { found, models: await modelViews(db) } satisfies ModelCheckView }),
        (error: unknown) => ({
          status: 503,
          body: { error: `The check did not finish (${errorMessage(error)}). It needs Temporal and a worker.` },
        }),
      ),
  ),
];

async function modelViews(db: Database): Promise<ModelView[]> {
  return modelsInUse(await loadModelUses(db)).map(
    ({ release, uses, retiresOn, dateFrom, lastSafeStart, status: known }) => ({
      model: release.model,
      baseUrl: release.provider.baseUrl,
      uses,
      retiresOn: retiresOn ?? null,
      dateFrom: dateFrom ?? null,
      daysLeft: retiresOn ? daysUntil(retiresOn, Date.now()) : null,
      lastSafeStart: lastSafeStart ?? null,
      gone: known?.gone ?? false,
    }),
  );
}
