import type { SuiteConfig } from '../evals/config.ts';
import { type Gate, groupBy } from '../evals/gates/gate.ts';
import type { State, Step } from '../evals/rollout.ts';
import type { Release } from '../models/release.ts';
import type { Database } from '../store/database.ts';
import { decisionsOf, type StoredDecision } from '../store/decisions.ts';
import { type Evidence, evidenceOf } from '../store/evidence.ts';
import { noticesOf } from '../store/notices.ts';
import type { Rollout } from '../store/rollouts.ts';
import { configByVersion, releaseById, releasesById } from '../store/suites.ts';
import { type Next, nextFor } from './next.ts';

export type GateView = Gate & { step: Step; evidence: string; at: string };

export type DecisionView = Omit<StoredDecision, 'rolloutId' | 'at'> & { at: string };

export interface RolloutView {
  id: string;
  suite: string;
  baseline: string;
  candidate: string;
  step: Step;
  state: State;
  percent: number;
  startedBy: string;
  startedAt: string;
  ended: { at: string; because: string } | null;
  /** While a step runs: its current batch of work, when its time is up, and the gate as it would stand now. */
  progress: { done: number; total: number; at: string | null; until: string; sofar: Gate | null } | null;
  /** Each step's latest verdict. */
  gates: Partial<Record<Step, GateView>>;
  decisions: DecisionView[];
  notices: { text: string; at: string }[];
  next: Next;
}

export interface RolloutReport extends RolloutView {
  releases: { baseline: Release; candidate: Release; judge: Release | null };
  rules: Pick<SuiteConfig, 'gate' | 'rollout' | 'runs_per_case'>;
  /** Every verdict, oldest first. */
  evidence: GateView[];
}

const iso = (time: Date | number): string => new Date(time).toISOString();

export async function viewOf(db: Database, rollout: Rollout): Promise<RolloutView> {
  return (await viewer(db, [rollout]))(rollout);
}

export async function viewsOf(db: Database, rollouts: Rollout[]): Promise<RolloutView[]> {
  return rollouts.length === 0 ? [] : rollouts.map(await viewer(db, rollouts));
}

export async function reportOf(db: Database, rollout: Rollout): Promise<RolloutReport> {
  const { gate, rollout: timing, runs_per_case } = await configByVersion(db, rollout.versionId);
  return {
    ...(await viewOf(db, rollout)),
    releases: {
      baseline: await releaseById(db, rollout.baselineId),
      candidate: await releaseById(db, rollout.candidateId),
      judge: rollout.judgeId ? await releaseById(db, rollout.judgeId) : null,
    },
    rules: { gate, rollout: timing, runs_per_case },
    evidence: (await evidenceOf(db, [rollout.id])).map(gateView),
  };
}

export function decisionView({ rolloutId: _rolloutId, at, ...decision }: StoredDecision): DecisionView {
  return { ...decision, at: iso(at) };
}

function gateView({ id, step, at, gate }: Evidence): GateView {
  return { ...gate, step, evidence: id, at: iso(at) };
}

/** Loads what some rollouts refer to, in one query a table. */
async function viewer(db: Database, rollouts: Rollout[]): Promise<(rollout: Rollout) => RolloutView> {
  const ids = rollouts.map(({ id }) => id);
  const byRollout = <T extends { rolloutId: string }>(rows: T[]): Map<string, T[]> =>
    groupBy(rows, ({ rolloutId }) => rolloutId);
  const [evidence, decisions, notices, releases] = await Promise.all([
    evidenceOf(db, ids).then(byRollout),
    decisionsOf(db, ids).then(byRollout),
    noticesOf(db, ids).then(byRollout),
    releasesById(
      db,
      rollouts.flatMap(({ baselineId, candidateId }) => [baselineId, candidateId]),
    ),
  ]);

  return (rollout) => {
    const { id, suite, percent, startedBy, place, ending, endedAt, endedBecause } = rollout;
    const state = ending ?? place?.state ?? 'running';
    const verdicts = published(rollout, evidence.get(id) ?? []);
    const view = {
      id,
      suite,
      baseline: releases.get(rollout.baselineId)?.model ?? rollout.baselineId,
      candidate: releases.get(rollout.candidateId)?.model ?? rollout.candidateId,
      step: place?.step ?? 'suite',
      state,
      percent,
      startedBy,
      startedAt: iso(rollout.startedAt),
      ended: endedAt && { at: iso(endedAt), because: endedBecause ?? '' },
      progress: state === 'running' ? progressOf(rollout) : null,
      gates: Object.fromEntries(verdicts.map((one) => [one.step, gateView(one)])),
      decisions: (decisions.get(id) ?? []).map(decisionView),
      notices: (notices.get(id) ?? []).map(({ text, at }) => ({ text, at: iso(at) })),
    };
    return { ...view, next: nextFor(view, rollout) };
  };
}

/** A verdict is stored a moment before the workflow waits on it. Shown then, it would invite an approval that is early. */
function published({ place, ending }: Rollout, evidence: Evidence[]): Evidence[] {
  if (ending) return evidence;
  const unseen = evidence.filter(({ step }) => step === place?.step).slice(place?.verdicts);
  return evidence.filter((one) => !unseen.includes(one));
}

function progressOf({ place, progress }: Rollout): RolloutView['progress'] {
  if (!place) return null;
  const own = progress?.step === place.step ? progress : undefined;
  return {
    done: own?.done ?? 0,
    total: own?.total ?? 0,
    at: own ? iso(own.at) : null,
    until: iso(place.until),
    sofar: own?.sofar ?? null,
  };
}
