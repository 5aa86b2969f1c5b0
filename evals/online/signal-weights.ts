import type { SuiteConfig } from '../../project/schema/config.ts';

export const RE_ASK = 're_ask';

/** How strongly each points at a bad answer. */
const WEIGHTS = { thumbs_down: 3, hand_off: 2, [RE_ASK]: 2, abandoned: 1, thumbs_up: 0 };

export interface SignalWeights {
  byName: Record<string, number>;
  /** Of a signal that the app has made up, and the config does not name. */
  other: number;
  /** From this weight, one signal puts its conversation in the review queue. */
  queued: number;
  /** What the judge's failing it adds. */
  failure: number;
}

export function signalWeights({ online }: SuiteConfig): SignalWeights {
  const own = Object.entries(online.signals).flatMap(([name, { weight }]) =>
    weight === undefined ? [] : [[name, weight] as const],
  );
  return { byName: { ...WEIGHTS, ...Object.fromEntries(own) }, other: 1, queued: WEIGHTS.thumbs_down, failure: 3 };
}
