import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { RetryingClient } from '../../../providers/calls/retrying-client.ts';
import { makeRelease, ParamRules } from '../../../providers/release.ts';
import { probeRelease } from '../../../providers/retirement/availability.ts';
import { fetchModelList } from '../../../providers/retirement/model-list.ts';
import { timeoutSignal } from '../../../util/timeout.ts';
import { scriptedProvider } from '../../support/provider.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const send = (url: string, signal: AbortSignal) =>
  new RetryingClient({ url, headers: {} }, () => ({}), signal).send({}).catch(({ name }) => name);

const releaseAt = (baseUrl: string) =>
  makeRelease({ model: 'm', provider: { baseUrl }, params: ParamRules.parse({}), tools: [] });

test.for<[string, (url: string) => Promise<unknown>, unknown]>([
  ['a probe', (url) => probeRelease(releaseAt(url), 200), { unscored: 'm: the provider did not answer in 0.2 s.' }],
  ['a list of models', (baseUrl) => fetchModelList({ baseUrl }, [], 200), []],
  ['a call whose caller keeps no hold of its signal', (url) => send(url, AbortSignal.timeout(200)), 'TimeoutError'],
  ['a call with a combined signal', (url) => send(url, AbortSignal.any([timeoutSignal(200)])), 'TimeoutError'],
])('%s that hangs times out, though garbage is collected meanwhile', { timeout: 60_000 }, async ([, call, result]) => {
  const provider = await scriptedProvider(() => undefined);
  onTestFinished(provider.close);
  const hung = call(provider.url);
  setImmediate(() => collectGarbage());
  expect(await hung).toEqual(result);
});
