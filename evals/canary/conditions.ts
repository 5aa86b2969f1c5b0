import type { Arm } from '../../models/route.ts';
import type { Counts, Objection } from '../gates/gate.ts';
import { unseenObjection } from '../gates/unseen.ts';
import { exactTest } from '../statistics/tables.ts';
import { badCounts } from './measures.ts';

// What must hold of a canary besides its pass rates.

const SPLIT = { factor: 2, deviations: 4 };
/** It only blocks, so it counts only at the look that ends the step, and at the switch. */
const LOST_TEXT_CHANCE = 0.01;

/** All of each arm's conversations, drawn or not. */
export type Served = Record<Arm, { conversations: number; textLost: number }>;

/** A share far from the one that was set means that the arms are not the random halves that the tests take them for. */
export function splitObjection({ baseline, candidate }: Served, percent: number): Objection | undefined {
  const all = baseline.conversations + candidate.conversations;
  const [wanted, got] = [percent / 100, candidate.conversations / all];
  const odds = got / (1 - got) / (wanted / (1 - wanted));
  const deviations = Math.abs(got - wanted) / Math.sqrt((wanted * (1 - wanted)) / all);
  if (!(deviations > SPLIT.deviations) || (odds <= SPLIT.factor && odds >= 1 / SPLIT.factor)) return undefined;
  const message = `The candidate got ${(100 * got).toFixed(1)}% of ${all} conversations, and its share is ${percent}%. Check that the app sends conversation ids and follows the route.`;
  return { topic: 'split', verdict: 'inconclusive', cause: 'broken', message };
}

/** A conversation with no text may have no category to be drawn by, so this goes by all that was served. */
export function lostTextObjection(served: Served): Objection | undefined {
  const kept = (arm: Arm): Counts => {
    const { conversations, textLost } = served[arm];
    return { passed: conversations - textLost, runs: conversations, unscored: 0 };
  };
  const sides = { baseline: kept('baseline'), candidate: kept('candidate') };
  if (exactTest([sides]) >= LOST_TEXT_CHANCE) return undefined;
  const message = `Some of the candidate's text could not be stored in ${badCounts(sides)}. See \`changeover traffic stats\`, and check traffic.redact.patterns.`;
  return { ...unseenObjection(sides.candidate, message), topic: 'lost text' };
}

export interface Coverage {
  /** The time in which conversations could have been judged. */
  from: number;
  to: number;
  /** When the candidate's first and last judged conversations took place, and the longest time between any two. */
  judged?: { first: number; last: number; longestGap: number };
}

/** A weekend with no traffic delays a pass. Half the canary with none is too much of it unseen. */
export function gapObjection({ from, to, judged }: Coverage, looksEvery: number): Objection | undefined {
  const gap = judged ? Math.max(judged.longestGap, judged.first - from, to - judged.last) : 0;
  if (gap <= Math.max((to - from) / 2, 3 * looksEvery)) return undefined;
  const message = `No conversation of the candidate was judged for ${Math.round((100 * gap) / (to - from))}% of the canary in one stretch.`;
  return { topic: 'gap', verdict: 'inconclusive', cause: 'thin', message };
}

export interface Mean {
  mean: number;
  count: number;
}

/** What a category's conversations took and drew, in each arm. */
export interface ArmFigures {
  /** For a conversation. */
  costUsd?: Mean;
  /** For a request. */
  latencyMs?: Mean;
  /** How many conversations drew each signal from their users. */
  signals: Record<string, number>;
}

export type CanaryFigures = Record<string, Record<Arm, ArmFigures>>;
