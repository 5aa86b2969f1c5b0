// Which API a release is called on. Apps load this file through the route client, so it must load no library.

export const MODEL_APIS = ['chat', 'responses', 'messages'] as const;
export type ModelApi = (typeof MODEL_APIS)[number];

export const API_TITLES: Record<ModelApi, string> = {
  chat: 'Chat Completions',
  responses: 'Responses',
  messages: 'Messages',
};

interface CalledRelease {
  model: string;
  api?: ModelApi;
}

export function calledApi(release: CalledRelease, appApi: ModelApi): ModelApi {
  return release.api ?? appApi;
}

/** Whether the app's requests are translated for this release. Chat Completions to Responses is the only bridge. */
export function isBridged(release: CalledRelease, appApi: ModelApi): boolean {
  return appApi === 'chat' && release.api === 'responses';
}

/** Says why a release cannot answer an app that speaks `appApi`, and what to do. Undefined if it can. */
export function apiMismatch(release: CalledRelease, appApi: ModelApi): string | undefined {
  const api = calledApi(release, appApi);
  if (api === appApi || isBridged(release, appApi)) return undefined;
  const [spoken, needed] = [API_TITLES[appApi], API_TITLES[api]];
  return `${release.model} must be called on ${needed}, and the app speaks ${spoken}. Choose a model or a provider that serves ${spoken}, or move the app to ${needed} first.`;
}
