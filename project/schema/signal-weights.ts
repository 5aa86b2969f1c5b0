import type { SuiteConfig } from './config.ts';

export const RE_ASK = 're_ask';

/** How strongly each signal suggests a bad answer. */
const WEIGHTS = { thumbs_down: 3, hand_off: 2, [RE_ASK]: 2, abandoned: 1, thumbs_up: 0 };

export interface SignalWeights {
  byName: Record<string, number>;
  /** The weight of a signal that is neither built in nor given a weight in the config. */
  other: number;
  /** A single signal of at least this weight puts its conversation in the review queue. */
  queued: number;
  /** The weight that a failing grade from the judge adds. */
  failure: number;
}

export function signalWeights({ online }: SuiteConfig): SignalWeights {
  const own = Object.entries(online.signals).flatMap(([name, { weight }]) =>
    weight === undefined ? [] : [[name, weight] as const],
  );
  return { byName: { ...WEIGHTS, ...Object.fromEntries(own) }, other: 1, queued: WEIGHTS.thumbs_down, failure: 3 };
}
