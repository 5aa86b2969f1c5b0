import type { Release } from '../release.ts';
import { apiMismatch, isBridged, type ModelApi } from './apis.ts';
import { type ApplyOptions, applyRelease, type RequestBody } from './apply.ts';
import { BridgeStream, bridgeReply, bridgeRequest, uncarriedProblem } from './bridge.ts';
import { type RawReply, WIRES } from './index.ts';
import type { ModelRequest } from './wire.ts';

// What passes between an app and a release's provider, for the evals, which hold whole requests and replies.

/** The body that the provider would get if the app sent this request, or why it cannot be sent. */
export function providerRequest(
  release: Release,
  appApi: ModelApi,
  request: ModelRequest,
  options?: ApplyOptions,
): { body: RequestBody } | { problem: string } {
  const mismatch = apiMismatch(release, appApi);
  if (mismatch) return { problem: mismatch };
  const applied = applyRelease(release, WIRES[appApi].writeRequest(request), appApi, options);
  if (!isBridged(release, appApi)) return { body: applied };
  const { body, uncarried } = bridgeRequest(applied, release.params);
  return uncarried.length > 0 ? { problem: uncarriedProblem(release.model, uncarried) } : { body };
}

/** The reply that the app would get. */
export function appReply(release: Release, appApi: ModelApi, reply: RawReply): RawReply {
  if (!isBridged(release, appApi)) return reply;
  if (!reply.streamed) return { ...reply, ...bridgeReply(reply) };
  const stream = new BridgeStream({ stream_options: { include_usage: true } });
  return { ...reply, text: Buffer.concat([stream.push(Buffer.from(reply.text)), stream.end()]).toString() };
}
