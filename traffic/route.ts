import { hash } from 'node:crypto';
import type { ModelKey } from '../providers/keys.ts';
import type { Prompt, Release } from '../providers/release.ts';
import type { RedactionRules } from './redaction/rules.ts';
import type { Arm } from './route-schemas.ts';

// Apps load this file through the route client, so it may import only types and Node's own modules.

/** How long an answer may take to begin, in milliseconds: to a stream's first token, or to a whole reply. */
export interface HedgeDeadlines {
  streamed: number;
  whole: number;
}

export interface RouteCanary<R = Release> {
  rolloutId: string;
  candidate: R;
  percent: number;
  /** The workflow keeps renewing this, so the canary ends by itself if the workflow stops. */
  leaseUntil: number;
  /** Absent until a worker has measured them, in the canary's first seconds. */
  deadlines?: HedgeDeadlines;
}

/** Which releases serve a suite now. */
export interface Route<R = Release> {
  suite: string;
  baseline: R;
  /** The provider no longer serves the baseline, so nothing falls back to it. */
  baselineGone?: boolean;
  canary?: RouteCanary<R>;
  /** When a rollout last ended, which is when a release can last have left the route. */
  changedAt?: number;
  /** That rollout's baseline and candidate. */
  changedReleaseIds?: string[];
  /** The baseline of the suite's first rollout. The app's own account headers were written for its provider. */
  firstBaseline?: R;
  /** The models that an app may ask for embeddings. Only a gateway's routes have them. */
  embeddingModels?: R[];
  /** The current keys, for calling a release that has left the route but still holds a response chain's history. */
  keys?: ModelKey[];
  /** How the suite's traffic is redacted, besides the built-in rules. */
  redact?: RedactionRules;
  /** The prompts from which the app may be building its system message. */
  knownPrompts?: Prompt[];
  /** The suite's own rubrics and tools, whose text is not redacted. */
  ownText?: string[];
}

export interface Assignment<R = Release> {
  arm: Arm;
  release: R;
  /** Set for both arms while a canary runs. */
  rolloutId?: string;
}

export function liveCanary<R>({ canary }: Route<R>, now: number): RouteCanary<R> | undefined {
  return canary && now < canary.leaseUntil ? canary : undefined;
}

/** Gives the same result on every gateway. A conversation on the candidate stays there when the share grows. */
export function assignArm<R>(route: Route<R>, conversationKey: string, now: number): Assignment<R> {
  const canary = liveCanary(route, now);
  if (!canary) return { arm: 'baseline', release: route.baseline };
  const { rolloutId, percent, candidate } = canary;
  const draw = Number.parseInt(hash('sha256', `${rolloutId}\n${conversationKey}`).slice(0, 8), 16) / 2 ** 32;
  return draw * 100 < percent
    ? { arm: 'candidate', release: candidate, rolloutId }
    : { arm: 'baseline', release: route.baseline, rolloutId };
}
