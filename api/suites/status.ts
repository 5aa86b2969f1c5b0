import { z } from 'zod';
import {
  type BaselineRecord,
  type CalibrationRecord,
  calibrationFingerprint,
  type RecheckRecord,
} from '../../evals/online/health.ts';
import { answerStatusQuestions, type StatusAnswer } from '../../evals/online/status.ts';
import { modelsInUse } from '../../evals/retirement/models.ts';
import { type GoldenSetGrowth, goldenSetGrowth } from '../../evals/review/growth.ts';
import { Name } from '../../project/schema/config.ts';
import type { Suite } from '../../project/schema/suite.ts';
import { requirePinned } from '../../project/validate/pins.ts';
import { allowedRoles } from '../../rollout/state.ts';
import { namesWithRoles } from '../../store/access/tokens.ts';
import { loadModelUses } from '../../store/models/uses.ts';
import { recentRounds } from '../../store/online/labels.ts';
import { dayRuns } from '../../store/online/results.ts';
import { confirmedCases } from '../../store/online/review.ts';
import { caseArrivals, latestHealth } from '../../store/online/routines.ts';
import { dayOf, daysBefore } from '../../util/days.ts';
import { errorMessage } from '../../util/errors.ts';
import { endpoint } from '../http/endpoint.ts';
import { type RoundView, roundView } from '../labels/endpoints.ts';
import { type AlertView, onlineReport } from '../online/endpoints.ts';
import { requireLiveSuite } from './endpoints.ts';

const AUDITS = 8;

type Dated<T> = (T & { at: string }) | null;

/** The state of a suite's golden set and of its judge. */
export interface HealthView {
  suite: string;
  questions: StatusAnswer[];
  alerts: AlertView[];
  growth: GoldenSetGrowth;
  /** How many confirmed cases have not been applied. */
  confirmed: number;
  baseline: Dated<BaselineRecord>;
  recheck: Dated<RecheckRecord>;
  /** `current` is false once the judge, a rubric or a label has changed. */
  calibration: Dated<CalibrationRecord & { current: boolean }>;
  /** Newest first. */
  audits: RoundView[];
  note: Dated<{ lines: string[] }>;
}

function dated<T extends { at: Date }>(record: T | undefined): Dated<Omit<T, 'at'>> {
  return record ? { ...record, at: record.at.toISOString() } : null;
}

/** A model that a rollout brought in was pinned then, and the files may since have dropped its attestation. */
function doubtAbout(suite: Suite, model: string): string | undefined {
  try {
    return requirePinned(suite, [model])[0];
  } catch (error) {
    return errorMessage(error);
  }
}

export const statusEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/status',
      summary:
        "A suite's golden set, judge, pins, sample and rules, as the answers to six questions and the figures behind them",
      action: 'read',
      input: z.object({ suite: Name.optional() }),
    },
    async ({ db, caller }, asked) => {
      const live = await requireLiveSuite(db, asked.suite);
      const { suite } = live;
      const [name, now] = [suite.config.suite, Date.now()];
      const today = dayOf(now, suite.config.online.timezone);
      const [report, runs, arrivals, confirmed, usage, approvers, rounds, calibrated, baseline, recheck, note] =
        await Promise.all([
          onlineReport(db, live, 7),
          dayRuns(db, { suite: name, first: daysBefore(today, 7), last: today }),
          caseArrivals(db, name),
          confirmedCases(db, name),
          loadModelUses(db),
          namesWithRoles(db, allowedRoles('approve')),
          recentRounds(db, name, 'audit', AUDITS),
          latestHealth(db, name, 'calibration'),
          latestHealth(db, name, 'baseline'),
          latestHealth(db, name, 'recheck'),
          latestHealth(db, name, 'note'),
        ]);
      const audits = await Promise.all(rounds.map((round) => roundView(db, round, caller.name)));
      const calibration = calibrated && {
        ...calibrated,
        current: calibrated.on === calibrationFingerprint(suite, live.judge),
      };
      const growth = goldenSetGrowth(suite, arrivals, runs, now);
      const pins = (['assistant', 'judge'] as const).flatMap((as) =>
        modelsInUse(usage)
          .filter(({ uses }) => uses.some((use) => use.suite === name && use.as === as && use.rolloutId === null))
          .map(({ release: { model }, retiresOn, status: known }) => ({
            as,
            model,
            retiresOn,
            gone: known?.gone ?? false,
            warning: doubtAbout(suite, model),
          })),
      );
      const [audit] = audits.flatMap(({ result, day }) => (result ? { ...result, day } : []));
      const view: HealthView = {
        suite: name,
        questions: answerStatusQuestions({
          suite,
          growth,
          calibration,
          audit,
          pins,
          days: report.days,
          approvers,
          now,
        }),
        alerts: report.alerts,
        growth,
        confirmed: confirmed.length,
        baseline: dated(baseline),
        recheck: dated(recheck),
        calibration: dated(calibration),
        audits,
        note: dated(note),
      };
      return { body: view };
    },
  ),
];
