import { z } from 'zod';
import type { SuiteConfig } from '../../project/schema/config.ts';
import { AlertEvidence } from './alert-evidence.ts';
import type { DayRun, OnlineDay } from './daily-scores.ts';

export const AlertKind = z.enum([
  'drop',
  'failures',
  'criterion',
  'signal',
  'no_traffic',
  'no_verdicts',
  'prompt_match',
  'judge_drift',
  'calibration',
  'release_moved',
]);
export type AlertKind = z.infer<typeof AlertKind>;

/** The current state of one rule that can raise an alert. */
export interface AlertCondition {
  kind: AlertKind;
  category?: string;
  /** The name of the criterion or the signal that the rule is about. */
  subject?: string;
  /** True opens the alert or keeps it open, and false closes it. */
  holds: boolean;
  day: string;
  /** This is sent to outside services, so it may contain only names and counts. */
  text: string;
  /** Stored with the alert while the condition holds. */
  evidence: AlertEvidence;
  /** Notify on each day that the condition holds, because each day has new conversations to read. */
  daily?: boolean;
}

/** Closing an alert needs no evidence. */
export type ClearedCondition = Omit<AlertCondition, 'holds' | 'evidence'> & { holds: false };

export interface OpenAlert {
  kind: AlertKind;
  evidence: AlertEvidence;
  category: string | null;
  subject: string | null;
  openedOn: string;
}

/** Counts over all of a category's judged conversations on one day, including those outside the random sample. */
export interface DayFailures {
  day: string;
  category: string;
  judged: number;
  failed: number;
  /** How many failed each criterion. */
  criteria: Record<string, number>;
}

/** What the alert rules read. Each list is oldest first. */
export interface AlertInputs {
  config: SuiteConfig;
  days: OnlineDay[];
  runs: DayRun[];
  failures: DayFailures[];
  open: OpenAlert[];
}
