import { z } from 'zod';
import type { Tally } from '../gates/tally.ts';

/** Whether a call was judged, or else why not. Every call has exactly one outcome. */
export const CallOutcome = z.enum([
  'judged',
  'error',
  'timeout',
  'abandoned',
  'media',
  'text_lost',
  'too_long',
  'no_rubric',
]);
export type CallOutcome = z.infer<typeof CallOutcome>;

/** Numbers about one arm's part in a conversation. A yes or a no is 1 or 0, and what is unknown is left out. */
export interface ConversationFigures extends Partial<Record<`calls:${CallOutcome}`, number>> {
  turns?: number;
  /** Whether one turn, drawn by lot, failed. */
  turnFailed?: number;
  abandoned?: number;
  late?: number;
  /** The same three of one call, drawn by lot. Where every conversation has one such call, only this shows more of them. */
  callErred?: number;
  callAbandoned?: number;
  callLate?: number;
  /** Of one turn and one stream, drawn by lot, so that a slow one cannot hide the others. */
  turnMs?: number;
  streamFirstTokenMs?: number;
  /** For an average request, and for the turn and the first token that took longest. */
  latencyMs?: number;
  slowestTurnMs?: number;
  firstTokenMs?: number;
  costUsd?: number;
  /** Weighted by what input and output usually cost. */
  tokens?: number;
  /** Whether the usage of a call was estimated from its text. */
  estimated?: number;
}

/** Conversations that a canary drew, and what was measured of each. */
export interface Observation
  extends Pick<Tally, 'look' | 'arm' | 'category' | 'outcome' | 'faulted' | 'reached' | 'unseen' | 'count'> {
  figures?: ConversationFigures | null;
  /** When it was last heard from. */
  at?: number | null;
}
