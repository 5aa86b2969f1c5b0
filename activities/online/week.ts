import { gradersOf } from '../../evals/online/judging.ts';
import { goldenSetGrowth, weeklyNote } from '../../evals/review/growth.ts';
import { majorityLabel, ROUND_RULES } from '../../evals/review/labelling.ts';
import { signalWeights } from '../../project/schema/signal-weights.ts';
import { addNotice } from '../../store/notices/notices.ts';
import { openRound, recentRounds, roundTasks } from '../../store/online/labels.ts';
import { dayRuns } from '../../store/online/results.ts';
import { confirmedCases, reviewQueue } from '../../store/online/review.ts';
import { caseArrivals, latestHealth, saveHealth } from '../../store/online/routines.ts';
import { DAY_MS, daysBefore, mondayOf } from '../../util/days.ts';
import type { RoutineContext } from './health.ts';

export async function openAudit({ db, applied: { suite, judge }, day }: RoutineContext): Promise<void> {
  const [last] = await recentRounds(db, suite.config.suite, 'audit', 1);
  if (last && last.day >= mondayOf(day)) return;
  const week = { suite: suite.config.suite, first: daysBefore(day, ROUND_RULES.audit.days), last: day };
  await openRound(db, week, 'audit', [...gradersOf(suite, judge).values()], ROUND_RULES.audit.size);
}

export async function sendNote({ db, applied: { suite }, day, now }: RoutineContext): Promise<string[]> {
  const { config } = suite;
  const name = config.suite;
  const rounds = await Promise.all(
    (await recentRounds(db, name, 'audit', 2)).map(async (round) => ({
      current: round.day >= mondayOf(day),
      open: (await roundTasks(db, round)).filter((task) => !majorityLabel(task)).length,
    })),
  );
  const runs = await dayRuns(db, { suite: name, first: daysBefore(day, 7), last: day });
  const recheck = await latestHealth(db, name, 'recheck');
  const { total: waiting } = await reviewQueue(db, config, signalWeights(config), new Date(now - 7 * DAY_MS), 1);
  const lines = weeklyNote({
    growth: goldenSetGrowth(suite, await caseArrivals(db, name), runs, now),
    queue: { waiting, owner: config.online.owner },
    confirmed: (await confirmedCases(db, name)).length,
    audit: {
      tasks: rounds.find(({ current }) => current)?.open ?? 0,
      lastUnfinished: !!rounds.find(({ current }) => !current)?.open,
    },
    recheck: recheck?.key === day ? recheck : undefined,
  });
  await saveHealth(db, name, 'note', day, { lines });
  await addNotice(db, {
    key: `${name}:note:${mondayOf(day)}`,
    kind: 'note',
    suite: name,
    about: 'health',
    text: `${name}: ${lines.join(' ')}`,
  });
  return lines;
}
