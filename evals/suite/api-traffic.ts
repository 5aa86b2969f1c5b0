import type { Release } from '../../providers/release.ts';
import { API_TITLES, apiMismatch, type ModelApi } from '../../providers/wires/apis.ts';
import { uncarriedBy, uncarriedProblem } from '../../providers/wires/bridge.ts';
import type { Call } from '../../traffic/call.ts';
import type { Conversation } from '../../traffic/conversation.ts';
import { groupBy } from '../../util/lists.ts';
import { pluralize } from '../../util/wording.ts';

// Compares the APIs and the parameters of recent traffic with a suite's `api`, and with what a release can take.

type Recent = Pick<Conversation, 'calls'>[];
export type CalledRelease = Pick<Release, 'model' | 'api' | 'params'>;

/** Names each API that the app uses besides the suite's own. */
export function otherApiWarnings(suiteApi: ModelApi, recent: Recent): string[] {
  return [...callsByApi(suiteApi, recent)]
    .filter(([api]) => api !== suiteApi)
    .map(
      ([api, calls]) =>
        `The app uses the ${API_TITLES[api]} API in ${shareOf(calls, recent)}, and the cases are sent on ${API_TITLES[suiteApi]}. Set "api: ${api}" in the suite, or give those calls a suite of their own.`,
    );
}

/** Says why a release could not answer some of the recent calls, and what to do. */
export function trafficProblems(release: CalledRelease, suiteApi: ModelApi, recent: Recent): string[] {
  return [...callsByApi(suiteApi, recent)].flatMap(([api, calls]) => {
    const mismatch = apiMismatch(release, api);
    if (mismatch) return `${mismatch} It does so in ${shareOf(calls, recent)}.`;
    const lacking = calls.filter(({ call }) => uncarriedOf(release, api, call).length > 0);
    const names = [...new Set(lacking.flatMap(({ call }) => uncarriedOf(release, api, call)))];
    return names.length > 0
      ? uncarriedProblem(release.model, names, `In ${shareOf(lacking, recent)} the app sends`)
      : [];
  });
}

function uncarriedOf(release: CalledRelease, api: ModelApi, { request, uncarried, choices }: Call): string[] {
  return uncarriedBy(release, api, { ...request, n: choices }, uncarried);
}

interface PlacedCall {
  conversation: number;
  call: Call;
}

/** A call that failed is left out, since the app cannot depend on it. */
function callsByApi(suiteApi: ModelApi, recent: Recent): Map<ModelApi, PlacedCall[]> {
  const calls = recent.flatMap(({ calls: all }, conversation) =>
    all.filter(({ ending }) => ending !== 'error').map((call) => ({ conversation, call })),
  );
  return groupBy(calls, ({ call }) => call.api ?? suiteApi) as Map<ModelApi, PlacedCall[]>;
}

function shareOf(calls: PlacedCall[], recent: Recent): string {
  return `${new Set(calls.map(({ conversation }) => conversation)).size} of the last ${pluralize(recent.length, 'conversation')}`;
}
