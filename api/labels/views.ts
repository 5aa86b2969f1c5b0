import { z } from 'zod';
import { AuditResult, finishedAuditResult } from '../../evals/review/audit.ts';
import { driftCondition } from '../../evals/review/judge-drift.ts';
import {
  BlindEntry,
  blindEntry,
  labelBy,
  PassFailLabel,
  RoundProgress,
  RoundPurpose,
  roundProgress,
  tasksLeftFor,
} from '../../evals/review/labelling.ts';
import { durationMs } from '../../project/schema/config.ts';
import { rubricFor } from '../../project/schema/suite.ts';
import { Message } from '../../providers/message.ts';
import type { Database } from '../../store/database.ts';
import type { LabelRound } from '../../store/online/labels.ts';
import { oldestConversationAt, roundTasks } from '../../store/online/labels.ts';
import { latestHealth } from '../../store/online/routines.ts';
import { appliedConfigs, liveSuite } from '../../store/suites/suites.ts';
import { findConversation } from '../../store/traffic/conversations.ts';
import { transcriptMessages, transcriptOf } from '../../traffic/transcript.ts';
import { dayOf } from '../../util/days.ts';

/** It never shows who gave which label, and shows nothing of the judge's grades until every task is done. */
export const RoundView = z
  .object({
    id: z.number(),
    suite: z.string(),
    purpose: RoundPurpose,
    day: z.string(),
    ...RoundProgress.shape,
    /** The day on which retention starts to delete the round's conversations. Labels that are not pulled by then are lost. */
    keptUntil: z.string().nullable(),
    /** Set only for a finished audit. */
    result: AuditResult.extend({ drifted: z.boolean(), text: z.string() }).nullable(),
  })
  .meta({ id: 'RoundView' });
export type RoundView = z.infer<typeof RoundView>;

export const TaskView = z
  .object({
    round: RoundView,
    /** Null when the caller has nothing left to label, or the conversation is gone. */
    task: z
      .object({
        position: z.number(),
        category: z.string(),
        rubric: z.string(),
        calls: z.array(BlindEntry),
        messages: z.array(Message),
        /** The label that the caller has given it. */
        mine: PassFailLabel.nullable(),
      })
      .nullable(),
  })
  .meta({ id: 'TaskView' });
export type TaskView = z.infer<typeof TaskView>;

export async function loadRoundView(db: Database, round: LabelRound, person: string): Promise<RoundView> {
  const { id, suite, purpose, day } = round;
  const tasks = await roundTasks(db, round);
  const audit = finishedAuditResult(round, tasks);
  const drift = audit && driftCondition(audit, await latestHealth(db, suite, 'calibration'), day);
  const oldest = await oldestConversationAt(db, round);
  const config = (await appliedConfigs(db)).find((applied) => applied.suite === suite);
  return {
    id,
    suite,
    purpose,
    day,
    ...roundProgress(person, purpose, tasks),
    keptUntil:
      oldest && config ? dayOf(oldest.getTime() + durationMs(config.traffic.retention), config.online.timezone) : null,
    result: audit && drift ? { ...audit, drifted: drift.holds, text: drift.text } : null,
  };
}

/** The task at `position`, or else the person's next one. */
export async function loadTaskView(
  db: Database,
  round: LabelRound,
  person: string,
  position?: number,
): Promise<TaskView> {
  const tasks = await roundTasks(db, round);
  const task = position
    ? tasks.find((one) => one.position === position)
    : tasksLeftFor(person, round.purpose, tasks)[0];
  const conversation = task && (await findConversation(db, round.suite, task.conversationId));
  const roundView = await loadRoundView(db, round, person);
  if (!task || !conversation) return { round: roundView, task: null };

  const { suite } = await liveSuite(db, round.suite);
  const calls = transcriptOf(conversation.calls);
  return {
    round: roundView,
    task: {
      position: task.position,
      category: task.category,
      rubric: rubricFor(suite, task.category)?.text ?? '',
      calls: calls.map(blindEntry),
      messages: transcriptMessages(calls),
      mine: labelBy(task, person) ?? null,
    },
  };
}
