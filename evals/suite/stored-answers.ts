import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';
import type { Assistant } from './assistant.ts';
import { FIRST_READING, keyForReading, type Ledger, READING } from './ledger.ts';
import type { ModelAnswer } from './tool-loop.ts';

// Decides when an answer from the first reading may stand in for a new one. That reading did not keep how a reply
// ended, so such an answer may have been cut off with no sign of it. That could pass a candidate wrongly, but it can
// only flatter a baseline.

export interface AnswerSources {
  ledger: Ledger;
  /** The release that the other is compared with, if there are two. */
  baseline?: Assistant;
  /** The reading whose results are wanted, to rebuild an earlier verdict. By default, the current one. */
  reading?: number;
}

export interface AnswerRequest {
  assistant: Assistant;
  key: string;
  /** The answer comes from the app's own pipeline, which reports no ending, so storing it lost nothing. */
  fromTarget: boolean;
  ask: () => Unscored | Promise<ModelAnswer | Unscored>;
}

export interface FoundAnswer {
  answer: ModelAnswer | Unscored;
  /** The reading that `answer` is stored under. */
  reading: number;
  /** Whether the first reading has an answer that can stand in, now or once the model turns out to be gone. */
  hasEarlier?: boolean;
}

/** Returns the stored answer, or else asks for one and stores it. */
export async function findAnswer(
  { ledger, baseline, reading = READING }: AnswerSources,
  { assistant, key, fromTarget, ask }: AnswerRequest,
): Promise<FoundAnswer> {
  const stored = await ledger.get<ModelAnswer>(assistant.id, keyForReading(key, reading));
  if (stored) return { answer: stored, reading };

  const earlier =
    fromTarget || assistant === baseline
      ? await ledger.get<ModelAnswer>(assistant.id, keyForReading(key, FIRST_READING))
      : undefined;
  const kept = earlier && { answer: earlier, reading: FIRST_READING, hasEarlier: true };
  if (kept && (fromTarget || assistant.absent)) return kept;

  const answer = await ask();
  if (!isUnscored(answer))
    return { answer: await ledger.put(assistant.id, keyForReading(key, reading), answer), reading };
  return kept && assistant.stopped?.gone ? kept : { answer, reading, hasEarlier: kept?.hasEarlier };
}

/**
 * The first reading stored a policy block as one of these faults. Counting that against the baseline would lower the
 * bar for the candidate, so the answer counts as missing.
 */
export function unlessMaybeBlocked(answer: ModelAnswer | Unscored): ModelAnswer | Unscored {
  return !isUnscored(answer) && (answer.fault === 'cut_off' || answer.fault === 'rejected')
    ? { unscored: 'An earlier version stored this answer as a failure, and it may have been a policy block.' }
    : answer;
}
