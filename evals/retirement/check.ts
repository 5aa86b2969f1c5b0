import { isUnscored, type Unscored } from '../../providers/calls/retrying-client.ts';
import { pinOf } from '../../providers/pins.ts';
import type { Reply } from '../../providers/reply.ts';
import { type ListedModel, SafeModelName } from '../../providers/retirement/model-list.ts';
import { isSameModel, newerVersion } from '../../providers/retirement/versions.ts';
import type { ModelInUse, ModelStatus } from './models.ts';
import { nextSteps } from './next-steps.ts';

export interface ModelAlert {
  key: string;
  text: string;
}

export interface ModelCheckResult {
  /** Only what the provider has said this time. An outage or a bad key says nothing. */
  statusUpdate: Partial<ModelStatus>;
  alerts: ModelAlert[];
}

/** What a provider's list, and its reply to a trial request, say about a model. */
export function checkModel(
  model: ModelInUse,
  list: ListedModel[],
  probed: Reply | Unscored,
  now: number,
): ModelCheckResult {
  const { id, release, status: known } = model;
  const answeredBy = isUnscored(probed) ? undefined : SafeModelName.safeParse(probed.model).data;
  const named = (name: string | null | undefined): ListedModel | undefined => list.find((one) => one.name === name);
  // Azure lists models, and not deployments.
  const listed = isDeployment(model)
    ? (named(answeredBy ?? known?.answeredBy) ?? named(release.model))
    : named(release.model);
  const gone = isUnscored(probed) && Boolean(probed.gone || listed?.retired);
  const successor = newerVersion(listed ?? { name: release.model, aliases: [] }, list);

  // A model can go, or its date can move, a second time. Its last answer tells one time from the next.
  const since = known?.answeredAt?.getTime() ?? 0;
  const texts = {
    [`gone:${since}`]:
      gone && `The provider no longer serves ${release.model}. ${nextSteps(model, { ended: true, successor })}`,
    [`date:${listed?.retiresOn}:${since}`]: listed && changedDate(model, listed, successor),
    [`answered:${answeredBy}`]: answeredBy && !listed?.aliases.includes(answeredBy) && otherModel(model, answeredBy),
    [`version:${successor}`]: successor && newVersion(model, successor),
  };
  return {
    statusUpdate: {
      // A model that drops off the list keeps its date: providers stop listing what they have retired.
      ...(listed && { listedRetiresOn: listed.retiresOn ?? null }),
      ...(isUnscored(probed) ? gone && { gone } : { gone: false, answeredAt: new Date(now) }),
      ...(answeredBy && { answeredBy }),
    },
    alerts: Object.entries(texts).flatMap(([key, text]) => (text ? { key: `model-${id}:${key}`, text } : [])),
  };
}

/** Whether the operator chose the name, so that it need not be the model's own. */
function isDeployment({ release: { provider, model } }: ModelInUse): boolean {
  const azure = provider.apiVersion !== undefined || /\.azure\.com(\/|$)/.test(provider.baseUrl);
  return azure || pinOf(model).pin !== 'pinned';
}

function changedDate(model: ModelInUse, { retiresOn }: ListedModel, successor: string | undefined): string | undefined {
  const was = model.status?.listedRetiresOn ?? undefined;
  if (retiresOn === was) return undefined;
  const date = retiresOn ? `${retiresOn} as the retirement date` : 'no retirement date';
  const overruled = model.dateFrom === 'config' && model.retiresOn !== retiresOn;
  return [
    `The provider now lists ${date} of ${model.release.model}${was ? `, in place of ${was}` : ''}.`,
    ...(overruled ? [`Reminders follow ${model.retiresOn}, from config/models.yaml, until you change it there.`] : []),
    retiresOn ? nextSteps(model, { successor }) : affected(model),
  ].join(' ');
}

function otherModel(model: ModelInUse, answeredBy: string): string | undefined {
  const { model: name } = model.release;
  const expected = isDeployment(model) ? model.status?.answeredBy : name;
  if (!expected || isSameModel(expected, answeredBy)) return undefined;
  const before = expected === name ? '' : `, and before by ${expected}`;
  return `A request for ${name} was answered by ${answeredBy}${before}. No gate has passed that change. ${affected(model)} Ask the provider, and test it with "changeover eval".`;
}

function newVersion({ release, uses }: ModelInUse, successor: string): string | undefined {
  // A rollback is meant to be old.
  const current = uses.filter(({ as }) => as !== 'rollback');
  if (current.length === 0) return undefined;
  return `The provider lists ${successor}, a new version of ${release.model}. ${nextSteps({ uses: current }, { successor })}`;
}

function affected({ uses }: ModelInUse): string {
  return `That affects ${uses.map(({ suite, as }) => `${suite} (${as})`).join(', ')}.`;
}
