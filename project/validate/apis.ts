import type { Release } from '../../providers/release.ts';
import { apiMismatch, isBridged } from '../../providers/wires/apis.ts';
import { uncarriedBy, uncarriedProblem } from '../../providers/wires/bridge.ts';
import type { SuiteConfig } from '../schema/config.ts';
import { assistantRelease, type Suite } from '../schema/suite.ts';
import type { Inconsistency } from './inconsistency.ts';

/** Says why a release cannot answer the requests that a suite describes, and what to do. Undefined if it can. */
export function apiProblem(release: Release, { api, request }: SuiteConfig): string | undefined {
  const mismatch = apiMismatch(release, api);
  if (mismatch) return `${mismatch} The suite's "api" says what the app speaks.`;
  const own = uncarriedBy(release, api, {});
  if (own.length > 0)
    return `The rules of ${release.model} set ${own.join(', ')}, which cannot be carried from Chat Completions to Responses. Change its params.set in config/models.yaml.`;
  const names = uncarriedBy(release, api, request);
  return names.length > 0 ? uncarriedProblem(release.model, names, 'The suite\'s "request" has') : undefined;
}

export function* findApiInconsistencies(suite: Suite): Generator<Inconsistency> {
  const [release] = releasesOf(suite, [suite.config.assistant_model]);
  const message = release && apiProblem(release, suite.config);
  if (message) yield { path: ['config', 'assistant_model'], message, dependsOn: ['api', 'request'] };
}

/** The listed models that the suite's app could use only through the bridge. Any of them may be the next candidate. */
export function bridgedReleases(suite: Suite): Release[] {
  const { assistant_model, judge, api } = suite.config;
  const listed = Object.keys(suite.models.models).filter((model) => model !== judge?.model);
  return releasesOf(suite, [...new Set([assistant_model, ...listed])]).filter((release) => isBridged(release, api));
}

/** A model with no provider is left out. That is reported when it is used. */
function releasesOf(suite: Suite, models: string[]): Release[] {
  const { providers, models: listed } = suite.models;
  return models
    .filter((model) => Object.keys(providers).length <= 1 || listed[model]?.provider)
    .map((model) => assistantRelease(suite, model, { prompts: [], tools: [] }));
}
