import { storedOnlyAssistant } from '../../evals/suite/assistant.ts';
import { SuiteComparison } from '../../evals/suite/comparison.ts';
import type { Flips } from '../../evals/suite/flips.ts';
import { answerKey, type SuiteJob } from '../../evals/suite/jobs.ts';
import type { SuiteReport } from '../../evals/suite/report.ts';
import type { ModelAnswer } from '../../evals/suite/tool-loop.ts';
import { caseMessages, varsMessageForJudge } from '../../project/schema/case.ts';
import { ModelCaller } from '../../providers/calls/model-caller.ts';
import type { Message } from '../../providers/message.ts';
import type { Database } from '../../store/database.ts';
import { storedLedger } from '../../store/ledger.ts';
import { evidenceOf } from '../../store/rollouts/evidence.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { releaseById, suiteByVersion } from '../../store/suites/suites.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import { groupBy } from '../../util/lists.ts';
import type { Paged } from './evidence-details.ts';

// Looks up the text behind the suite step's evidence. It calls no model.

export interface FlipView extends Record<Arm, { passed: number; runs: number; answer: Message[]; reasons: string[] }> {
  id: string;
  category: string;
  asked: Message[];
  reference: string | null;
}

async function suiteReportOf(db: Database, rollout: Rollout): Promise<SuiteReport | undefined> {
  const gates = (await evidenceOf(db, [rollout.id])).map(({ gate }): Partial<SuiteReport> => gate as SuiteReport);
  return gates.findLast(({ releases }) => releases?.baseline.id && releases.candidate.id) as SuiteReport | undefined;
}

async function recall(
  db: Database,
  rollout: Rollout,
  { releases }: SuiteReport,
  only?: string[],
): Promise<SuiteComparison> {
  const suite = await suiteByVersion(db, rollout.versionId);
  const { judge, gate } = suite.config;
  // Fresh runs are planned for a whole category, so a few cases are shown by their first runs.
  const config = {
    ...suite.config,
    judge: judge && { ...judge, calibration: undefined },
    gate: only ? { ...gate, confirm: false } : gate,
  };
  return SuiteComparison.load({
    suite: { ...suite, config, cases: only ? suite.cases.filter(({ id }) => only.includes(id)) : suite.cases },
    baseline: storedOnlyAssistant(releases.baseline.id ?? '', await releaseById(db, rollout.baselineId), ''),
    candidate: storedOnlyAssistant(releases.candidate.id ?? '', await releaseById(db, rollout.candidateId), ''),
    judge: rollout.judgeId ? new ModelCaller(await releaseById(db, rollout.judgeId)) : undefined,
    ledger: storedLedger(db),
    now: rollout.startedAt.getTime(),
  });
}

export async function loadFailedExamples(db: Database, rollout: Rollout): Promise<object[]> {
  const report = await suiteReportOf(db, rollout);
  return report ? (await recall(db, rollout, report)).examples : [];
}

/** Those of a category that failed come first. */
export async function loadFlips(
  db: Database,
  rollout: Rollout,
  { kind, category, offset, limit }: { kind: keyof Flips; category?: string; offset: number; limit: number },
): Promise<Paged<FlipView>> {
  const report = await suiteReportOf(db, rollout);
  if (!report) return { total: 0, rows: [] };
  const ids = Object.entries(report.categories)
    .filter(([name]) => (category ?? name) === name)
    .sort(([, a], [, b]) => Number(a.verdict === 'pass') - Number(b.verdict === 'pass'))
    .flatMap(([, { flips }]) => flips[kind]);
  const shown = ids.slice(offset, offset + limit);
  const contest = await recall(db, rollout, report, shown);
  const jobs = groupBy(contest.evaluation.jobs, ({ keyed }) => keyed.golden.id);
  const ledger = storedLedger(db);

  const rows = shown.map(async (id): Promise<FlipView[]> => {
    const own = jobs.get(id) ?? [];
    const golden = own[0]?.keyed.golden;
    const [was = [], is = []] = [false, true].map((side) =>
      own.filter(({ assistant }) => (assistant === contest.candidate) === side),
    );
    const passes = (runs: SuiteJob[]): number => runs.filter(({ result }) => result?.pass).length;
    // The better side shows a run that passed, and the worse one a run that failed.
    const sideOf = async (runs: SuiteJob[], other: SuiteJob[]): Promise<FlipView[Arm]> => {
      const job = runs.find(({ result }) => result?.pass === passes(runs) > passes(other));
      const answer = job && (await ledger.get<ModelAnswer>(job.assistant.id, answerKey(job)));
      return {
        passed: passes(runs),
        runs: runs.length,
        answer: answer?.messages ?? [],
        reasons: job?.result?.reasons ?? [],
      };
    };
    if (!golden) return [];
    const [baseline, candidate] = await Promise.all([sideOf(was, is), sideOf(is, was)]);
    return [
      {
        id,
        category: golden.category,
        asked: [...varsMessageForJudge(golden.vars), ...caseMessages(golden)],
        reference: golden.reference ?? null,
        baseline,
        candidate,
      },
    ];
  });
  return { total: ids.length, rows: (await Promise.all(rows)).flat() };
}
