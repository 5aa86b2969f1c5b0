import { z } from 'zod';
import type { AlertCondition } from '../../evals/online/alerts.ts';
import { gradersOf } from '../../evals/online/judging.ts';
import { finishedAuditResult } from '../../evals/review/audit.ts';
import { CalibrationExport, calibrationExport } from '../../evals/review/calibration-export.ts';
import { driftCondition } from '../../evals/review/judge-drift.ts';
import {
  joinsLatestRound,
  PassFailLabel,
  ROUND_RULES,
  RoundPurpose,
  taskStatus,
} from '../../evals/review/labelling.ts';
import { Name } from '../../project/schema/config.ts';
import { recordAudit } from '../../store/audit.ts';
import type { Database } from '../../store/database.ts';
import { reconcileAlerts } from '../../store/online/alerts.ts';
import {
  findRound,
  type LabelRound,
  latestRound,
  openRound,
  roundTasks,
  saveLabel,
} from '../../store/online/labels.ts';
import { latestHealth } from '../../store/online/routines.ts';
import { findConversations } from '../../store/traffic/conversations.ts';
import { dayOf, daysBefore } from '../../util/days.ts';
import { endpoint, HttpError } from '../http/endpoint.ts';
import { requireLiveSuite } from '../suites/lookup.ts';
import { loadRoundView, loadTaskView, RoundView, TaskView } from './views.ts';

const Position = z.coerce.number().int().min(1).max(10_000);

export const labelEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/labels',
      summary: 'The latest blind audit, and the latest round of calibration labels',
      action: 'read',
      input: z.object({ suite: Name.optional() }),
      reply: z.array(RoundView),
    },
    async ({ db, caller }, { suite }) => {
      const name = (await requireLiveSuite(db, suite)).suite.config.suite;
      const rounds = [await latestRound(db, name, 'audit'), await latestRound(db, name, 'calibration')];
      return {
        body: await Promise.all(rounds.flatMap((round) => (round ? loadRoundView(db, round, caller.name) : []))),
      };
    },
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/labels',
      summary: 'Draw judged conversations for people to label: a blind audit, or a calibration set',
      action: 'label',
      input: z.strictObject({ suite: Name.optional(), purpose: RoundPurpose }),
      reply: RoundView,
    },
    async ({ db, caller }, { suite: name, purpose }) => {
      const { suite, judge } = await requireLiveSuite(db, name);
      const latest = await latestRound(db, suite.config.suite, purpose);
      if (latest && joinsLatestRound(caller.name, purpose, await roundTasks(db, latest)))
        return { body: await loadRoundView(db, latest, caller.name) };

      const { days, size } = ROUND_RULES[purpose];
      const last = dayOf(Date.now(), suite.config.online.timezone);
      const range = { suite: suite.config.suite, first: daysBefore(last, days), last };
      const round = await openRound(db, range, purpose, [...gradersOf(suite, judge).values()], size);
      if (!round)
        throw new HttpError(
          409,
          `Today's judge has graded nothing since ${range.first}. Run "changeover online run --day DAY" first.`,
        );
      await recordAudit(db, caller.name, 'labels.start', range.suite, { round: round.id, purpose });
      return { status: 201, body: await loadRoundView(db, round, caller.name) };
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
      reply: TaskView,
    },
    async ({ db, caller, id }, { position }) => ({
      body: await loadTaskView(db, await requireRound(db, id), caller.name, position),
    }),
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/labels/:id/task',
      summary: 'Label one conversation, and get the next',
      action: 'label',
      input: z.strictObject({ position: Position, label: PassFailLabel }),
      reply: TaskView,
    },
    async ({ db, caller, id }, { position, label }) => {
      const round = await requireRound(db, id);
      if (!(await roundTasks(db, round)).some((task) => task.position === position && task.readable))
        throw new HttpError(404, `Round ${round.id} has no conversation ${position}.`);
      await saveLabel(db, round.id, position, caller.name, label);
      await reconcileAlerts(db, round.suite, (tx) => driftConditions(tx, round));
      return { body: await loadTaskView(db, round, caller.name) };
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
      reply: CalibrationExport,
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
      const tasks = await roundTasks(db, round);
      const ids = tasks.flatMap((task) => (taskStatus(task, labellers) === 'done' ? task.conversationId : []));
      return { body: calibrationExport(tasks, labellers, await findConversations(db, round.suite, ids)) };
    },
  ),
];

async function requireRound(db: Database, id: string): Promise<LabelRound> {
  const round = /^\d{1,9}$/.test(id) ? await findRound(db, Number(id)) : undefined;
  if (!round) throw new HttpError(404, 'There is no such round. "changeover labels list" shows them.');
  return round;
}

/** Only the suite's latest audit opens or closes the drift alert, and only once it is finished. */
async function driftConditions(db: Database, round: LabelRound): Promise<AlertCondition[]> {
  const audit = finishedAuditResult(round, await roundTasks(db, round));
  if (!audit || (await latestRound(db, round.suite, 'audit'))?.id !== round.id) return [];
  return [driftCondition(audit, await latestHealth(db, round.suite, 'calibration'), round.day)];
}
