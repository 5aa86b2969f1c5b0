import type { PreflightTraffic } from '../../evals/shadow/preflight.ts';
import { trafficProblems } from '../../evals/suite/api-traffic.ts';
import type { SuiteConfig } from '../../project/schema/config.ts';
import { apiProblem } from '../../project/validate/apis.ts';
import type { Release } from '../../providers/release.ts';
import { isBridged } from '../../providers/wires/apis.ts';

type Traffic = Pick<PreflightTraffic, 'conversations' | 'routeAsked'>;

/** Why a release could not answer the app, going by the suite's files and by recent traffic. */
export function apiRefusal(config: SuiteConfig, release: Release, traffic: Traffic): string | undefined {
  const problems = [
    apiProblem(release, config) ?? [],
    trafficProblems(release, config.api, traffic.conversations),
    isBridged(release, config.api) && callsProviderItself(traffic)
      ? `${release.model} must be called on Responses, and the app calls its provider itself, on Chat Completions. Only the gateway translates between the two: connect the app through it, or move the app to Responses and set "api: responses" in the suite.`
      : [],
  ].flat();
  return problems.length > 0 ? problems.join('\n') : undefined;
}

export function bridgeWarnings(config: SuiteConfig, release: Release, { routeAsked }: Traffic): string[] {
  if (!isBridged(release, config.api)) return [];
  return [
    routeAsked &&
      `Something asked for this suite's route in the last week. An app that calls its provider itself cannot use ${release.model} on Chat Completions, so check that every one now uses the gateway.`,
    config.target &&
      `The target calls ${release.model} itself, and must do so on Responses. Only the shadow and the canary test the gateway's translation.`,
  ].filter((warning) => typeof warning === 'string');
}

/** An import alone does not show how the app is connected, and an app may have moved to the gateway since it asked. */
function callsProviderItself({ conversations, routeAsked }: Traffic): boolean {
  const sources = new Set(conversations.map(({ source }) => source));
  return sources.has('otlp') || (routeAsked && (sources.has('json') || !sources.has('gateway')));
}
