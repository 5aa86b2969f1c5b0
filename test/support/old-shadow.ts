const faults = { baseline: 0, candidate: 0 };
const unknown = { baseline: null, candidate: null };

/** A shadow's evidence with just the fields that version 0.1.0 stored. */
export const OLD_SHADOW = {
  verdict: 'pass',
  ship: true,
  failures: [],
  findings: [],
  categories: {
    delivery: { wins: 0, ties: 8, losses: 0, unscored: 0, skipped: 0, faults, verdict: 'pass', mustPass: false },
  },
  conversations: 8,
  skipped: { no_answer: 0, media: 2 },
  divergences: 0,
  omittedWrites: 0,
  orderConsistency: 1,
  length: { baseline: 6, candidate: 11 },
  costUsd: unknown,
  latencyMs: unknown,
  skippedTurns: {},
  unscoredBecause: [],
};
