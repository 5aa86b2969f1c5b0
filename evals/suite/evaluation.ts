import { isUnscored, type Unscored } from '../../providers/calls/retrying-client.ts';
import { withCallContext } from '../../telemetry/calls.ts';
import { DEFAULT_CONCURRENCY, eachInPool } from '../../util/pool.ts';
import { type Calibration, type CalibrationGrade, calibrationGate } from '../gates/calibration.ts';
import { Calibrator } from '../judge/calibrator.ts';
import type { Assistant } from './assistant.ts';
import { callContextOf } from './call-context.ts';
import { isPending, planJobs, type RunContext, runJob, type SuiteJob } from './jobs.ts';
import { budgetGuard, estimateSpend, type Spend, type Spender, spendOf } from './spending.ts';

const NOT_RUN: Unscored = { unscored: 'It was not run.' };
const UNTRUSTED = 'The judge has not passed its calibration.';
const LOOK_UPS_AT_ONCE = 500;

export interface EvaluationSetup extends RunContext {
  assistants: Assistant[];
  /** Whether the judge must first pass the suite's calibration set, if it has one. */
  calibrate: boolean;
  now: number;
}

export interface RunOptions {
  concurrency?: number;
  budget?: number;
  /** Dollars of the budget that other attempts at this run have spent. Null if that is unknown. */
  spentElsewhere?: () => number | null;
  /** Told of each result. Returns why the rest need not run, once they need not. */
  stopReasonAfter?: (job: SuiteJob) => string | undefined;
  onProgress?: (done: number, total: number) => void;
}

/** One pass over a golden set: first what the ledger already holds, and then the rest, in the order that wastes least. */
export class Evaluation {
  readonly jobs: SuiteJob[];
  /** Runs that were added once the first results were known. */
  readonly #added: SuiteJob[] = [];
  readonly #setup: EvaluationSetup;
  readonly #payers: Spender[];
  readonly #calibrator: Calibrator | undefined;
  readonly #regraded: CalibrationGrade[];

  private constructor(setup: EvaluationSetup, calibrator: Calibrator | undefined) {
    this.#setup = setup;
    this.#calibrator = calibrator;
    this.#payers = [...setup.assistants, ...(setup.judge ? [setup.judge] : [])];
    this.jobs = planJobs(setup, setup.assistants);
    this.#regraded = calibrator ? setup.suite.calibration.map((row) => ({ row, graded: NOT_RUN })) : [];
  }

  /** Calls no model. */
  static async load(setup: EvaluationSetup): Promise<Evaluation> {
    const { suite, judge, ledger, now } = setup;
    const calibrator =
      setup.calibrate && judge && suite.config.judge?.calibration
        ? await Calibrator.open(suite, judge, ledger, now)
        : undefined;
    const evaluation = new Evaluation(setup, calibrator);
    await eachInPool([...evaluation.jobs, ...evaluation.#regraded], LOOK_UPS_AT_ONCE, (work) =>
      evaluation.#do(work, NOT_RUN),
    );
    return evaluation;
  }

  /** Gives more jobs the results that the ledger holds. Calls no model. */
  async lookUp(jobs: SuiteJob[]): Promise<void> {
    await eachInPool(jobs, LOOK_UPS_AT_ONCE, (job) => this.#do(job, NOT_RUN));
  }

  /** Takes on jobs that have been looked up. */
  add(jobs: SuiteJob[]): void {
    for (const job of jobs) this.#added.push(job);
  }

  get pending(): SuiteJob[] {
    return [...this.jobs, ...this.#added].filter(isPending);
  }

  get stored(): number {
    return this.jobs.length + this.#added.length - this.pending.length;
  }

  get estimate(): Spend {
    return estimateSpend(
      this.#setup,
      this.pending,
      this.#ungraded.map(({ row }) => row),
    );
  }

  get spend(): Spend {
    return spendOf(this.#setup.suite, this.#payers);
  }

  get calibration(): (Calibration & { at: string }) | undefined {
    const limits = this.#setup.suite.config.judge?.calibration;
    return (
      limits &&
      this.#calibrator && {
        ...calibrationGate(this.#regraded, limits),
        at: new Date(this.#calibrator.since).toISOString(),
      }
    );
  }

  async run(
    {
      concurrency = DEFAULT_CONCURRENCY,
      budget = this.#setup.suite.config.budget,
      spentElsewhere,
      stopReasonAfter: settles,
      onProgress,
    }: RunOptions,
    pending = this.pending,
  ): Promise<void> {
    const { suite, assistants, judge } = this.#setup;
    const ungraded = this.#ungraded;
    const overBudget =
      budget === undefined ? undefined : budgetGuard(suite, this.#payers, budget, this.estimate, spentElsewhere);
    let [done, inFlight] = [0, 0];
    let over = this.jobs.reduce<string | undefined>((reason, job) => settles?.(job) ?? reason, undefined);

    // With one release silent there can be no verdict, so nothing more is spent on the others.
    const stopped = (): Unscored | undefined => {
      over ??= [...assistants, judge].find((model) => model?.stopped)?.stopped?.unscored ?? overBudget?.(inFlight);
      return over === undefined ? undefined : { unscored: over };
    };
    const work = async (item: SuiteJob | CalibrationGrade): Promise<void> => {
      const instead = stopped();
      inFlight++;
      await this.#do(item, instead);
      inFlight--;
      if ('run' in item) over ??= settles?.(item);
      onProgress?.(++done, pending.length + ungraded.length);
    };

    // Each release's first run is its trial request, so a trial that succeeds has cost nothing extra.
    const trials = assistants.flatMap((assistant) => pending.find((job) => job.assistant === assistant) ?? []);
    // A judge that is already known to fail needs no trial to show it.
    if (this.calibration?.verdict === 'fail') over ??= UNTRUSTED;
    await eachInPool(trials, 1, work);
    await eachInPool(ungraded, concurrency, work);
    if ((this.calibration?.verdict ?? 'pass') !== 'pass') over ??= UNTRUSTED;
    await eachInPool(
      pending.filter((job) => !trials.includes(job)),
      concurrency,
      work,
    );
  }

  get #ungraded(): CalibrationGrade[] {
    return this.#regraded.filter(({ graded }) => isUnscored(graded));
  }

  async #do(work: SuiteJob | CalibrationGrade, instead: Unscored | undefined): Promise<void> {
    const { suite, judge } = this.#setup;
    await withCallContext(
      callContextOf(suite, judge?.release, 'run' in work ? work.assistant.release : undefined),
      async () => {
        if ('run' in work) await runJob(this.#setup, work, instead);
        else work.graded = (await this.#calibrator?.grade(work.row, instead)) ?? NOT_RUN;
      },
    );
  }
}
