import type { Release } from '../release.ts';
import { API_TITLES, calledApi, type ModelApi } from '../wires/apis.ts';
import { type CallFailure, explainFailure } from './failure.ts';
import type { Unscored } from './unscored.ts';

// When a trial request fails, the model may still answer on the provider's other API.

/** The provider has the model, but did not take the request on the API that was called. */
export interface WrongApi extends Unscored {
  wrongApi: true;
}

const OTHER_API: Partial<Record<ModelApi, ModelApi>> = { chat: 'responses', responses: 'chat' };

/** The API on which to try again, if the failure may be caused by the one that was called. */
export function apiToTry(release: Release, appApi: ModelApi, { kind }: CallFailure): ModelApi | undefined {
  const called = calledApi(release, appApi);
  const mayBeApi = kind === 'unknown_model' || kind === 'wrong_api' || (kind === 'rejected' && called === 'chat');
  return mayBeApi ? OTHER_API[called] : undefined;
}

/** Tells the user what to do about a failure, given that the same trial was answered on `other`. */
export function otherApiAdvice(release: Release, appApi: ModelApi, failure: CallFailure, other: ModelApi): string {
  const { model } = release;
  const setting = `"api: ${other}" for ${model} in config/models.yaml`;
  if (failure.kind === 'rejected')
    return `${explainFailure(failure, release)} Or set ${setting}, since it answers on ${API_TITLES[other]}.`;
  const fix =
    appApi === 'chat' ? `Set ${setting}` : `Choose a model that answers on ${API_TITLES[appApi]}, which the app speaks`;
  return `${model}: the provider refuses the request on ${API_TITLES[calledApi(release, appApi)]} (${failure.summary}), and answers a trial on ${API_TITLES[other]}. ${fix}.`;
}
