import type { SuiteConfig } from '../../project/schema/config.ts';
import type { DayRun, OnlineDay } from './daily-scores.ts';

export type AlertKind =
  | 'drop'
  | 'failures'
  | 'criterion'
  | 'signal'
  | 'no_traffic'
  | 'no_verdicts'
  | 'prompt_match'
  | 'judge_drift'
  | 'calibration'
  | 'release_moved';

/** What is true now of one thing that can raise an alert. Its text is sent on, so it holds only names and counts. */
export interface AlertCondition {
  kind: AlertKind;
  category?: string;
  /** The criterion or the signal. */
  subject?: string;
  holds: boolean;
  day: string;
  text: string;
  evidence: object;
  /** Each day that it holds has other conversations to read, so each day has its message. */
  daily?: boolean;
}

export interface OpenAlert extends Pick<AlertCondition, 'kind' | 'evidence'> {
  category: string | null;
  subject: string | null;
  openedOn: string;
}

/** All that was judged of a category on a day, whether or not it is in the random sample. */
export interface DayFailures {
  day: string;
  category: string;
  judged: number;
  failed: number;
  /** How many failed each criterion. */
  criteria: Record<string, number>;
}

/** What alerts are decided from. Each list is oldest first. */
export interface AlertInputs {
  config: SuiteConfig;
  days: OnlineDay[];
  runs: DayRun[];
  failures: DayFailures[];
  open: OpenAlert[];
}
