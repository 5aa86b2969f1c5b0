import { z } from 'zod';
import { ConfusionMatrix } from '../gates/calibration.ts';
import { AuditResult } from '../review/audit.ts';
import { PooledRate } from './daily-scores.ts';
import { ScoreChange } from './health-records.ts';

export const DropEvidence = z.object({
  grader: z.string().nullable(),
  week: PooledRate,
  before: PooledRate,
  /** The probability that unchanged traffic would give a week this bad. */
  chance: z.number(),
});
export type DropEvidence = z.infer<typeof DropEvidence>;

/**
 * Sums over conversations of the share of each one's calls that used a known prompt. Each conversation counts once, so
 * that a long one cannot dominate.
 */
export const MatchStats = z.object({ conversations: z.number(), sum: z.number(), squares: z.number() });
export type MatchStats = z.infer<typeof MatchStats>;

export const MatchEvidence = z.object({ recent: MatchStats, usual: MatchStats });
export type MatchEvidence = z.infer<typeof MatchEvidence>;

/** The figures behind an alert. Each member's description names the kinds of alert that store it. */
export const AlertEvidence = z
  .union([
    DropEvidence.describe('drop'),
    z.object({ judged: z.number(), failed: z.number() }).describe('failures, criterion'),
    z.object({ days: z.array(z.object({ count: z.number(), conversations: z.number() })) }).describe('signal'),
    z.object({ conversations: z.number(), errors: z.number() }).describe('no_traffic'),
    z.object({ conversations: z.number(), judged: z.number(), unscored: z.number() }).describe('no_verdicts'),
    MatchEvidence.describe('prompt_match'),
    AuditResult.describe('judge_drift'),
    z.object({ confusion: ConfusionMatrix, unscored: z.number() }).describe('calibration'),
    z.object({ movements: z.array(ScoreChange) }).describe('release_moved'),
  ])
  .meta({ id: 'AlertEvidence' });
export type AlertEvidence = z.infer<typeof AlertEvidence>;
