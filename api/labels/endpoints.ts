import { z } from 'zod';
import { gradingMaterialOf } from '../../evals/judge/material.ts';
import { gradersOf } from '../../evals/online/judging.ts';
import {
  type AuditResult,
  auditResult,
  driftCondition,
  type LabelTask,
  majorityLabel,
  type PassFailLabel,
  ROUND_SIZE,
  type RoundPurpose,
} from '../../evals/review/audit.ts';
import type { BlindEntry } from '../../format/conversation.ts';
import { durationMs, Name } from '../../project/schema/config.ts';
import type { LabelledAnswer } from '../../project/schema/labels.ts';
import { rubricFor } from '../../project/schema/suite.ts';
import type { Message } from '../../providers/message.ts';
import { recordAudit } from '../../store/audit.ts';
import type { Database } from '../../store/database.ts';
import { reconcileAlerts } from '../../store/online/alerts.ts';
import {
  findRound,
  type LabelRound,
  latestRound,
  oldestConversationAt,
  openRound,
  roundTasks,
  saveLabel,
} from '../../store/online/labels.ts';
import { latestHealth } from '../../store/online/routines.ts';
import { appliedConfigs, liveSuite } from '../../store/suites/suites.ts';
import { findConversation } from '../../store/traffic/conversations.ts';
import { type TranscriptEntry, transcriptMessages, transcriptOf } from '../../traffic/transcript.ts';
import { dayOf, daysBefore } from '../../util/days.ts';
import { contentHash } from '../../util/hash.ts';
import { endpoint, HttpError } from '../http/endpoint.ts';
import { requireLiveSuite } from '../suites/endpoints.ts';

/** How many days of judged traffic each is drawn from. */
const DAYS: Record<RoundPurpose, number> = { audit: 7, calibration: 28 };
/** How many people label each conversation, before any disagreement. */
const LABELLERS: Record<RoundPurpose, number> = { audit: 1, calibration: 2 };

const Position = z.coerce.number().int().min(1).max(10_000);

/** It says nothing of the judge's grades until every task is labelled, and never who labelled what. */
export interface RoundView extends Pick<LabelRound, 'id' | 'suite' | 'purpose' | 'day'> {
  tasks: number;
  /** Those that have all the labels they need, and those on which people are split. */
  done: number;
  split: number;
  /** How many the caller has labelled, and how many they still could. */
  mine: number;
  left: number;
  /** The day on which retention begins to delete its conversations. Labels that are not pulled by then are lost. */
  keptUntil: string | null;
  result: (AuditResult & { drifted: boolean; text: string }) | null;
}

export interface TaskView {
  round: RoundView;
  task: {
    position: number;
    category: string;
    rubric: string;
    calls: BlindEntry[];
    messages: Message[];
    mine: PassFailLabel | null;
  } | null;
}

export interface CalibrationExport {
  rows: LabelledAnswer[];
  /** Left out: those with too few labels, those on which people are split, and those whose text is gone. */
  unlabelled: number;
  split: number;
  gone: number;
}

const isDone = ({ purpose }: LabelRound, task: LabelTask): boolean =>
  task.labels.length >= LABELLERS[purpose] && majorityLabel(task) !== undefined;
const isSplit = (task: LabelTask): boolean => task.labels.length > 0 && !majorityLabel(task);
const labelBy = ({ labels }: LabelTask, name: string): PassFailLabel | undefined =>
  labels.find(({ by }) => by === name)?.label;

/** A labeller who knew the model or the arm could favour one. */
function blind({ kind, turn, asked, reply, ending, textLost }: TranscriptEntry): BlindEntry {
  return { kind, turn, asked, reply, ending, textLost };
}

export async function roundView(db: Database, round: LabelRound, name: string): Promise<RoundView> {
  const { id, suite, purpose, day, population } = round;
  const tasks = await roundTasks(db, round);
  const done = tasks.filter((task) => isDone(round, task)).length;
  const result = purpose === 'audit' && done > 0 && done === tasks.length ? auditResult(tasks, population) : undefined;
  const drift = result && driftCondition(result, await latestHealth(db, suite, 'calibration'), day);
  const oldest = await oldestConversationAt(db, round);
  const config = (await appliedConfigs(db)).find((one) => one.suite === suite);
  return {
    id,
    suite,
    purpose,
    day,
    tasks: tasks.length,
    done,
    split: tasks.filter(isSplit).length,
    mine: tasks.filter((task) => labelBy(task, name)).length,
    left: tasks.filter((task) => task.readable && !isDone(round, task) && !labelBy(task, name)).length,
    keptUntil:
      oldest && config ? dayOf(oldest.getTime() + durationMs(config.traffic.retention), config.online.timezone) : null,
    result: result && drift ? { ...result, drifted: drift.holds, text: drift.text } : null,
  };
}

async function requireRound(db: Database, id: string): Promise<LabelRound> {
  const round = /^\d{1,9}$/.test(id) ? await findRound(db, Number(id)) : undefined;
  if (!round) throw new HttpError(404, 'There is no such round. "changeover labels list" shows them.');
  return round;
}

async function taskView(db: Database, round: LabelRound, name: string, position?: number): Promise<TaskView> {
  const task = (await roundTasks(db, round)).find((one) =>
    position ? one.position === position : one.readable && !isDone(round, one) && !labelBy(one, name),
  );
  const conversation = task && (await findConversation(db, round.suite, task.conversationId));
  const calls = transcriptOf(conversation?.calls ?? []);
  const rubric = rubricFor((await liveSuite(db, round.suite)).suite, task?.category)?.text ?? '';
  return {
    round: await roundView(db, round, name),
    task:
      task && conversation
        ? {
            position: task.position,
            category: task.category,
            rubric,
            calls: calls.map(blind),
            messages: transcriptMessages(calls),
            mine: labelBy(task, name) ?? null,
          }
        : null,
  };
}

export const labelEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/labels',
      summary: 'The latest blind audit, and the latest round of calibration labels',
      action: 'read',
      input: z.object({ suite: Name.optional() }),
    },
    async ({ db, caller }, { suite }) => {
      const name = (await requireLiveSuite(db, suite)).suite.config.suite;
      const rounds = [await latestRound(db, name, 'audit'), await latestRound(db, name, 'calibration')];
      return { body: await Promise.all(rounds.flatMap((round) => (round ? roundView(db, round, caller.name) : []))) };
    },
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/labels',
      summary: 'Draw judged conversations for people to label: a blind audit, or a calibration set',
      action: 'label',
      input: z.strictObject({ suite: Name.optional(), purpose: z.enum(['audit', 'calibration']) }),
    },
    async ({ db, caller }, { suite: name, purpose }) => {
      const { suite, judge } = await requireLiveSuite(db, name);
      const last = dayOf(Date.now(), suite.config.online.timezone);
      const span = { suite: suite.config.suite, first: daysBefore(last, DAYS[purpose]), last };
      // A second labeller who starts one on another day must meet the first one's conversations.
      const latest = purpose === 'calibration' && (await latestRound(db, span.suite, purpose));
      const begun = latest && (await roundView(db, latest, caller.name));
      if (begun && begun.left > 0 && (await roundTasks(db, latest)).some(({ labels }) => labels.length > 0))
        return { body: begun };
      const size = purpose === 'audit' ? ROUND_SIZE.auditEach : ROUND_SIZE.calibration;
      const round = await openRound(db, span, purpose, [...gradersOf(suite, judge).values()], size);
      if (!round)
        throw new HttpError(
          409,
          `Today's judge has graded nothing since ${span.first}. Run "changeover online run --day DAY" first.`,
        );
      await recordAudit(db, caller.name, 'labels.start', span.suite, { round: round.id, purpose });
      return { status: 201, body: await roundView(db, round, caller.name) };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/labels/:id/task',
      summary:
        "The caller's next conversation to label, or the one at a position. It holds no grade and nobody else's label",
      action: 'label',
      input: z.object({ position: Position.optional() }),
    },
    async ({ db, caller, id }, { position }) => ({
      body: await taskView(db, await requireRound(db, id), caller.name, position),
    }),
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/labels/:id/task',
      summary: 'Label one conversation, and get the next',
      action: 'label',
      input: z.strictObject({ position: Position, label: z.enum(['pass', 'fail']) }),
    },
    async ({ db, caller, id }, { position, label }) => {
      const round = await requireRound(db, id);
      if (!(await roundTasks(db, round)).some((task) => task.position === position && task.readable))
        throw new HttpError(404, `Round ${round.id} has no conversation ${position}.`);
      await saveLabel(db, round.id, position, caller.name, label);
      // Read only when it is whole: testing after each label would find drift that is not there.
      await reconcileAlerts(db, round.suite, async (tx) => {
        const { result } = await roundView(tx, round, caller.name);
        if (!result || (await latestRound(tx, round.suite, 'audit'))?.id !== round.id) return [];
        const { drifted, text, ...evidence } = result;
        return [{ kind: 'judge_drift', day: round.day, holds: drifted, text, evidence }];
      });
      return { body: await taskView(db, round, caller.name) };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/labels/:id/rows',
      summary:
        'A calibration round as the rows of a calibration set. With labellers=1, those that one person labelled too',
      action: 'read',
      input: z.object({ suite: Name.optional(), labellers: z.coerce.number().int().min(1).max(2).default(2) }),
    },
    async ({ db, id }, { suite, labellers }) => {
      const round = await requireRound(db, id);
      if (suite && suite !== round.suite)
        throw new HttpError(409, `Round ${round.id} is of ${round.suite}, and not of ${suite}.`);
      if (round.purpose === 'audit')
        throw new HttpError(
          409,
          "An audit favours the judge's own failures, so as a calibration set it would flatter the judge.",
        );
      const pulled: CalibrationExport = { rows: [], unlabelled: 0, split: 0, gone: 0 };
      for (const task of await roundTasks(db, round)) {
        const label = task.labels.length >= labellers ? majorityLabel(task) : undefined;
        const conversation = label && (await findConversation(db, round.suite, task.conversationId));
        const exhibit = conversation && gradingMaterialOf(conversation.calls);
        if (!label) pulled[isSplit(task) ? 'split' : 'unlabelled']++;
        else if (!exhibit?.history.length) pulled.gone++;
        else {
          const { category, conversationId, labels } = task;
          const rowId = `${category}-${contentHash(conversationId).slice(0, 10)}`;
          pulled.rows.push({
            id: rowId,
            category,
            input: exhibit.history,
            answer: exhibit.answer,
            label,
            labellers: labels.length,
          });
        }
      }
      return { body: pulled };
    },
  ),
];
