import { Caller } from './caller.ts';
import type { Release } from './release.ts';
import type { Reply } from './reply.ts';
import { isUnscored, type Unscored } from './service.ts';

/** What is on record about a model's end. */
export interface Fate {
  /** The first day on which it is not served, as YYYY-MM-DD in UTC. */
  retiresOn: string | undefined;
  /** Whether its provider last said that it has no such model. */
  gone: boolean;
}

/** One trial request, given up after `withinMs`. */
export function probe(release: Release, withinMs: number, params?: Record<string, unknown>): Promise<Reply | Unscored> {
  const trial = new Caller(release, { signal: AbortSignal.timeout(withinMs), params }).trial();
  return trial.catch(() => ({ unscored: `${release.model}: the provider did not answer in ${withinMs / 1000} s.` }));
}

/** Why a model is no longer served, or undefined if it may be. What its provider says now outranks any record. */
export function withdrawal(
  model: string,
  probed: Reply | Unscored,
  { retiresOn, gone }: Fate,
  now: number,
): string | undefined {
  if (!isUnscored(probed)) return undefined;
  if (probed.gone || gone) return `The provider no longer serves ${model}.`;
  return retiresOn && Date.parse(retiresOn) <= now ? `${model} retired on ${retiresOn}.` : undefined;
}
