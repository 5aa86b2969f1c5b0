import { checkModel } from '../../evals/retirement/check.ts';
import { type ModelInUse, modelsInUse, onlySuite } from '../../evals/retirement/models.ts';
import { isUnscored } from '../../providers/calls/unscored.ts';
import { isServed, probeRelease } from '../../providers/retirement/availability.ts';
import { fetchModelList, type ListedModel } from '../../providers/retirement/model-list.ts';
import { calledApi } from '../../providers/wires/apis.ts';
import type { Database } from '../../store/database.ts';
import { saveModelFacts } from '../../store/models/status.ts';
import { loadModelUses } from '../../store/models/uses.ts';
import { addNotice } from '../../store/notices/notices.ts';
import { log } from '../../telemetry/log.ts';
import { contentHash } from '../../util/hash.ts';

const ANSWER_WITHIN_MS = 30_000;

/** Fetches each provider's model list, and probes each model. Returns all that it found, new or not. */
export async function checkModels(db: Database, now: number): Promise<string[]> {
  const models = modelsInUse(await loadModelUses(db));
  const lists = new Map<string, Promise<ListedModel[]>>();
  const listOf = (model: ModelInUse): Promise<ListedModel[]> => {
    const { provider } = model.release;
    const api = calledApi(model.release, model.api ?? 'chat');
    const key = contentHash([provider, api]);
    const names = models.flatMap(({ release }) => (release.provider.baseUrl === provider.baseUrl ? release.model : []));
    const list = lists.get(key) ?? fetchModelList(provider, names, ANSWER_WITHIN_MS, api);
    lists.set(key, list);
    return list;
  };
  return (await Promise.all(models.map((model) => check(db, model, listOf(model), now)))).flat();
}

async function check(db: Database, model: ModelInUse, list: Promise<ListedModel[]>, now: number): Promise<string[]> {
  const probed = await probeRelease(model.release, ANSWER_WITHIN_MS, {}, model.api);
  const { statusUpdate: learnt, alerts } = checkModel(model, await list, probed, now);
  // Alerts go first: once a change is stored, a retry would not see it.
  for (const alert of alerts) await addNotice(db, { ...alert, kind: 'alert', suite: onlySuite(model) });
  await saveModelFacts(db, model.release, isServed(probed) ? { ...learnt, gone: false } : learnt);

  const found = alerts.map(({ text }) => text);
  if (!isUnscored(probed) || learnt.gone) return found;
  log.warn({ error: probed.unscored }, 'could not check a model');
  return [...found, `Could not check ${probed.unscored}`];
}
