import { milliseconds, type SuiteConfig } from '../../evals/config.ts';
import { endOf, startOf } from '../../evals/days.ts';
import { commonReasons, groupBy } from '../../evals/gates/gate.ts';
import { gradeLive, gradersOf, NO_CATEGORY, UNCLASSIFIED } from '../../evals/online/judging.ts';
import { RE_ASK_MS, ReAsks } from '../../evals/online/questions.ts';
import type { DayRun } from '../../evals/online/report.ts';
import { classifyRoom, type DayPlan, dayQuota, type Entry, planDay, type Quota } from '../../evals/online/sample.ts';
import { RE_ASK, weightsOf } from '../../evals/online/signals.ts';
import { DEFAULT_CONCURRENCY, eachInPool } from '../../evals/pool.ts';
import { rubricFor, type Suite } from '../../evals/suite.ts';
import type { Caller } from '../../models/caller.ts';
import { isUnscored } from '../../models/service.ts';
import { findConversation } from '../../store/conversations.ts';
import type { Database } from '../../store/database.ts';
import { arrivalsProgress } from '../../store/online/arrivals.ts';
import { countConversations, type Day, frameOf, pagesOf } from '../../store/online/frame.ts';
import { addDrawn, dayRuns, markSampled, saveDayRun, saveGrade, unscoredResults } from '../../store/online/results.ts';
import { countSignals, joinSignals, mostSignalled, saveSignals } from '../../store/signals.ts';
import { isAnswered } from '../../traffic/call.ts';
import { plainCategory } from '../../traffic/names.ts';
import { applyToolRules, classifyAll } from '../sampling.ts';

/** What the work on one day has to hand. */
export interface DayWork {
  db: Database;
  suite: Suite;
  judge: Caller | undefined;
  day: Day;
  /** Why anything was left unscored. */
  reasons: string[];
}

export function dayIn({ suite, online, traffic }: SuiteConfig, day: string, now: number): Day {
  const [from, end] = [startOf(day, online.timezone), endOf(day, online.timezone)];
  return { suite, day, from, to: end - 1, quietSince: now - milliseconds(traffic.settle) };
}

/** It reads every conversation of the day, so it is done again only if their number has changed. */
export async function findReAsks({ db, day }: DayWork): Promise<void> {
  const { suite } = day;
  const [last] = await dayRuns(db, { suite, first: day.day, last: day.day });
  if (last?.complete && last.conversations + last.errors === (await countConversations(db, day))) return;
  const reAsks = new ReAsks();
  for await (const page of pagesOf(db, suite, { from: day.from, to: day.to + RE_ASK_MS })) {
    const ids = page.flatMap((conversation) => reAsks.add(conversation));
    await saveSignals(
      db,
      ids.map((conversationId) => ({ suite, conversationId, name: RE_ASK })),
    );
  }
}

/** Judges the day's random sample, and beside it the conversations that users pointed at. */
export async function judgeDay(work: DayWork): Promise<void> {
  const { db, suite, day, reasons } = work;
  const { drawn, traffic, conversations, errors } = await sampleDay(work, judgeable(work), dayQuota(suite.config));
  await markSampled(
    db,
    day,
    drawn.map(({ id }) => id),
  );
  await joinSignals(db, day.suite);
  await drawSignalled(work);
  await judgeDrawn(work);
  await saveDayRun(db, day.suite, {
    day: day.day,
    complete: day.quietSince >= day.to,
    conversations,
    errors,
    traffic,
    signals: await signalsByCategory(work),
    unscoredBecause: commonReasons(reasons),
  });
}

/** With no rubric nothing could fail, and a rate of 100% would be a lie. */
export function judgeable({ suite, judge }: DayWork): string[] {
  return [...gradersOf(suite, judge?.release).keys()];
}

export function namesOf({ categories }: SuiteConfig): Map<string, string> {
  return new Map([...categories, NO_CATEGORY].map((name) => [plainCategory(name), name]));
}

export async function sampleDay(
  work: DayWork,
  judged: string[],
  quota: Quota,
): Promise<DayPlan & Pick<DayRun, 'conversations' | 'errors'>> {
  const { db, judge, day } = work;
  const { config } = work.suite;
  await applyToolRules(db, config, day);
  const room = classifyRoom(config, (await arrivalsProgress(db, day)).classified);
  const frame = await frameOf(db, day, namesOf(config), (category, conversations) => {
    if (category === undefined) return judge ? room.day : 0;
    return judged.includes(category) ? quota(category, conversations) : 0;
  });
  let classified = 0;
  let plan = planDay(frame, config, judged, quota, classified);
  while (plan.classify > classified) {
    await classifyEntries(work, frame.unlabelled.entries.slice(classified, plan.classify));
    classified = plan.classify;
    plan = planDay(frame, config, judged, quota, classified);
  }
  await addDrawn(db, day, plan.drawn);
  const conversations = [frame.unlabelled, ...frame.labelled.values()].reduce((sum, { count }) => sum + count, 0);
  return { ...plan, conversations, errors: frame.errors };
}

/** Gives a category to each entry that has none, as far as the judge can. */
export async function classifyEntries(work: DayWork, entries: Entry[]): Promise<void> {
  const unknown = entries.filter(({ category }) => !category);
  const found = await classifyAll(
    work,
    unknown.map(({ id }) => id),
  );
  for (const entry of unknown) {
    const result = found.get(entry.id);
    if (result && isUnscored(result)) work.reasons.push(result.unscored);
    else entry.category = result?.category;
  }
}

async function drawSignalled(work: DayWork): Promise<void> {
  const { db, day } = work;
  const { config } = work.suite;
  const judged = judgeable(work);
  if (judged.length === 0) return;
  const found = await classifyAll(
    work,
    await mostSignalled(db, day.suite, day, weightsOf(config), config.online.signal_cap),
  );
  const drawn = [...found].flatMap(([id, result]) =>
    !isUnscored(result) && judged.includes(result.category) ? { id, ...result } : [],
  );
  await addDrawn(db, day, drawn);
}

export async function judgeDrawn({ db, suite, judge, day, reasons }: DayWork, rested = false): Promise<void> {
  const graders = gradersOf(suite, judge?.release);
  await eachInPool(
    await unscoredResults(db, day, rested),
    DEFAULT_CONCURRENCY,
    async ({ conversationId, category }) => {
      const grader = graders.get(category);
      const conversation = grader && (await findConversation(db, day.suite, conversationId));
      if (!conversation) return;
      const answered = conversation.fault
        ? conversation.fault !== 'error'
        : conversation.textLost || conversation.calls.some(isAnswered);
      const grade = answered ? await gradeLive(judge, rubricFor(suite, category), conversation) : undefined;
      if (grade && isUnscored(grade)) {
        reasons.push(grade.unscored);
        return saveGrade(db, day, conversationId);
      }
      await saveGrade(db, day, conversationId, {
        outcome: grade ? (grade.pass ? 'pass' : 'fail') : 'skipped',
        failed: grade?.failed ?? null,
        reasons: grade?.reasons ?? null,
        grader,
        judgeModel: judge?.release.model ?? null,
        rubricVersion: suite.config.judge?.rubric_version ?? null,
        asOf: new Date(conversation.at),
      });
    },
  );
}

async function signalsByCategory({ db, suite, day }: DayWork): Promise<DayRun['signals']> {
  const names = namesOf(suite.config);
  const counts = (await countSignals(db, day.suite, day)).map((row) => ({
    ...row,
    category: names.get(row.category ?? '') ?? UNCLASSIFIED,
  }));
  return [...groupBy(counts, ({ category, name }) => `${category} ${name}`).values()].map((alike) =>
    alike.reduce((sum, one) => ({ ...one, count: sum.count + one.count })),
  );
}
