import { isDeepStrictEqual } from 'node:util';
import { pinOf } from '../models/pins.ts';
import type { Assistant } from './assistant.ts';
import { Evaluation, type Pacing, type Setup } from './evaluation.ts';
import { certainty } from './gates/early.ts';
import { unmeasured, withFindings } from './gates/gate.ts';
import { reachNotes } from './gates/reach.ts';
import { selfPreference } from './pins.ts';
import { failingExamples } from './report/examples.ts';
import { type ReleaseReport, type SuiteReport, suiteReport } from './report/report.ts';
import type { Result } from './results.ts';
import { resultsOf } from './runner.ts';
import { suiteReach } from './suite/reach.ts';

export const UNCALIBRATED = "The judge is uncalibrated: it has not been compared with people's labels.";

export interface Parties extends Omit<Setup, 'assistants' | 'calibrate'> {
  baseline: Assistant;
  candidate: Assistant;
}

/** A candidate against the baseline on a golden set. `gate` in CI and the suite step of a rollout both run this. */
export class Contest {
  readonly evaluation: Evaluation;
  readonly #parties: Parties;

  private constructor(parties: Parties, evaluation: Evaluation) {
    this.#parties = parties;
    this.evaluation = evaluation;
  }

  /** Calls no model. */
  static async recall(given: Parties): Promise<Contest> {
    // One release on both sides is run once.
    const parties = given.baseline.id === given.candidate.id ? { ...given, baseline: given.candidate } : given;
    const assistants = [...new Set([parties.baseline, parties.candidate])];
    return new Contest(parties, await Evaluation.recall({ ...parties, assistants, calibrate: true }));
  }

  /** `overridden` names the tolerance categories whose failure would not stop the change. */
  async run({
    failFast,
    overridden = [],
    ...pacing
  }: Pacing & { failFast?: boolean; overridden?: string[] }): Promise<void> {
    const { suite, baseline, candidate } = this.#parties;
    if (this.#againstItself) return;
    const settles =
      failFast && baseline !== candidate
        ? certainty(this.evaluation.jobs, candidate, suite.config.gate, overridden)
        : undefined;
    await this.evaluation.run({ ...pacing, settles });
  }

  get candidate(): Assistant {
    return this.#parties.candidate;
  }

  get results(): Record<'baseline' | 'candidate', Result[]> {
    const { jobs } = this.evaluation;
    return { baseline: resultsOf(jobs, this.#parties.baseline), candidate: resultsOf(jobs, this.#parties.candidate) };
  }

  get examples(): object[] {
    return failingExamples(this.#parties.suite, this.evaluation.jobs, this.#parties.candidate);
  }

  get report(): SuiteReport {
    const { suite, judge, baseline, candidate } = this.#parties;
    const { results } = this;
    const report = suiteReport(results.baseline, results.candidate, suite, suite.config.categories);
    const { calibration, spend } = this.evaluation;
    const releases = {
      baseline: named(baseline, report.releases.baseline),
      candidate: named(candidate, report.releases.candidate),
    };
    const problems = [
      ...(calibration?.problems ?? []),
      ...(this.#againstItself
        ? [
            `Both sides reached the target at revision ${candidate.target?.revision} with ${candidate.target?.model}, and it is never compared with itself.`,
          ]
        : []),
      ...sameModel(releases),
    ];
    // What a target does with a prompt is its own affair.
    const cases = candidate.target ? [] : [...new Set(this.evaluation.jobs.map(({ keyed }) => keyed.golden))];
    const { reach, findings: unreached } = suiteReach(cases, suite.config, baseline.release, candidate.release);
    const notes = [
      ...reachNotes(reach, 'case'),
      ...(judge && suite.rubrics.length > 0 && !calibration ? [UNCALIBRATED] : []),
      ...(report.notes ?? []),
      ...selfPreference(suite.rubrics.length > 0 ? judge?.release.model : undefined, [
        baseline.release.model,
        candidate.release.model,
      ]),
    ];
    const { categories: _categories, disagreements: _disagreements, ...summary } = calibration ?? {};
    // What an untrusted judge says is no evidence, of a pass or of a failure.
    const findings = problems.length > 0 ? problems.map(unmeasured) : [...unreached, ...report.findings];
    const amended = {
      ...report,
      releases,
      reach,
      notes,
      spend,
      ...(calibration && { calibration: summary as SuiteReport['calibration'] }),
    };
    return withFindings(amended, findings);
  }

  /** A target that ignores the release it is asked for would pass any candidate. */
  get #againstItself(): boolean {
    const { baseline, candidate } = this.#parties;
    return (
      baseline !== candidate && candidate.target !== undefined && isDeepStrictEqual(baseline.target, candidate.target)
    );
  }
}

function named({ id, release, target }: Assistant, measured: ReleaseReport): ReleaseReport {
  return { model: release.model, id, revision: target?.revision, ...measured };
}

/** A proxy or a deployment can answer two names with one model, and then the candidate was never tested. */
function sameModel({ baseline, candidate }: SuiteReport['releases']): string[] {
  const [served, another] = new Set([...baseline.answeredBy, ...candidate.answeredBy]);
  const both = baseline.answeredBy.length > 0 && candidate.answeredBy.length > 0 && baseline.model !== candidate.model;
  // A name with no version, as Azure can echo, may well stand for two.
  const exact = served !== undefined && (served === baseline.model || pinOf(served).pin === 'pinned');
  return both && exact && another === undefined
    ? [`The provider answered for both ${baseline.model} and ${candidate.model} with ${served}.`]
    : [];
}
