import { hash } from 'node:crypto';
import type { RedactionRules } from './redaction/rules.ts';
import type { Release } from './release.ts';

export type Arm = 'baseline' | 'candidate';

export interface Canary {
  rolloutId: string;
  candidate: Release;
  percent: number;
  /** The workflow renews this while it watches, so a canary that nobody watches ends by itself. */
  leaseUntil: number;
}

/** Which releases serve a suite now. */
export interface Route {
  suite: string;
  baseline: Release;
  canary?: Canary;
  /** How the suite's traffic is redacted, besides the built-in rules. */
  redact?: RedactionRules;
}

export interface Assignment {
  arm: Arm;
  release: Release;
  /** Set for both arms while a canary runs. */
  rolloutId?: string;
}

/** The same on every gateway, and a conversation on the candidate stays there when the share grows. */
export function assign({ baseline, canary }: Route, conversationKey: string, now: number): Assignment {
  if (!canary || now >= canary.leaseUntil) return { arm: 'baseline', release: baseline };
  const { rolloutId, percent, candidate } = canary;
  const place = hash('sha256', `${rolloutId}\n${conversationKey}`, 'buffer').readUInt32BE() / 2 ** 32;
  return place * 100 < percent
    ? { arm: 'candidate', release: candidate, rolloutId }
    : { arm: 'baseline', release: baseline, rolloutId };
}
