import {
  allHandlersFinished,
  CancellationScope,
  condition,
  isCancellation,
  makeContinueAsNewFunc,
  setHandler,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { DecisionKind } from '../rollout/decisions.ts';
import type { Ending, RolloutPlan, RolloutState } from '../rollout/state.ts';
import { applyDecision, enterStep } from '../rollout/transitions.ts';
import { control } from './activities.ts';
import { decisionSignals, statusQuery } from './messages.ts';
import { publishStatus, type RolloutOutcome, type RolloutStatus, statusOf } from './status.ts';

const STOPPED_BECAUSE =
  'A person or a guardrail stopped it. The last abort or rollback signal says who, and `changeover rollout status` says why.';

/** What one run of the workflow hands to the next when it continues as new. */
export interface Checkpoint {
  place: RolloutState;
  looks: number;
}

interface DecisionSignal {
  kind: DecisionKind;
  payload: unknown;
  key: string;
}

/** A rollout's state, and the handling of people's decisions, which goes on beside whatever the runbook is doing. */
export class RolloutRun {
  readonly plan: RolloutPlan;
  #current: RolloutState;
  #looks: number;
  #outcome?: RolloutOutcome;
  readonly #runbook = new CancellationScope();
  /** The ending that an abort or a rollback brought about. It overrules the runbook's. */
  #stopped?: Ending;
  #stopsInFlight = 0;
  #decisionQueue: Promise<void> = Promise.resolve();

  constructor(plan: RolloutPlan, checkpoint?: Checkpoint) {
    this.plan = plan;
    this.#current = checkpoint?.place ?? enterStep(plan, 'suite', Date.now());
    this.#looks = checkpoint?.looks ?? 0;
    setHandler(statusQuery, () => this.#status(), { description: 'The step, its state, and what it waits for' });
    for (const [kind, signal] of Object.entries(decisionSignals)) {
      setHandler(signal, (payload) =>
        CancellationScope.nonCancellable(() => this.#onSignal(kind as DecisionKind, payload)),
      );
    }
    publishStatus(this.#status());
  }

  get current(): RolloutState {
    return this.#current;
  }

  moveTo(next: RolloutState): void {
    this.#current = next;
    publishStatus(this.#status());
  }

  /** Counts a look, and returns its number. */
  nextLook(): number {
    this.#looks++;
    publishStatus(this.#status());
    return this.#looks;
  }

  /** Follows the runbook until it ends, or a person or a cancellation ends it. */
  async follow(runbook: () => Promise<Ending>): Promise<Ending> {
    const ending = await this.#runbook
      .run(() => control.savePlace(this.plan.id, this.#current).then(runbook))
      .catch((error: unknown) => {
        if (!isCancellation(error)) throw error;
        return (
          this.#stopped ?? CancellationScope.nonCancellable(() => this.end('aborted', 'Its workflow was cancelled.'))
        );
      });
    await CancellationScope.nonCancellable(() => this.decisionsAnswered());
    return this.#stopped ?? ending;
  }

  /** Returns the ending that was stored, which differs from `wanted` if something else ended the rollout first. */
  async end(wanted: Ending, because: string): Promise<Ending> {
    const ending = await control.endRollout(this.plan.id, wanted, because);
    return this.ended(ending, ending === wanted ? because : undefined);
  }

  /** Shows an ending that is already stored. */
  ended(ending: Ending, because = '`changeover rollout status` says why.'): Ending {
    if (!this.#stopped) this.#outcome = { ending, because };
    publishStatus(this.#status());
    return ending;
  }

  decisionsAnswered(): Promise<void> {
    return condition(allHandlersFinished);
  }

  /** A canary that looks often, or is extended, would outgrow one run's history. */
  async continueIfLong(): Promise<void> {
    if (workflowInfo().historyLength < this.plan.maxEvents) return;
    await this.decisionsAnswered();
    await makeContinueAsNewFunc({})(this.plan, { place: this.#current, looks: this.#looks } satisfies Checkpoint);
  }

  #status(): RolloutStatus {
    return statusOf(this.plan, this.#current, this.#looks, this.#outcome);
  }

  #onSignal(kind: DecisionKind, payload: unknown): Promise<void> {
    const signal = { kind, payload, key: uuid4() };
    if (kind === 'abort' || kind === 'rollback') {
      this.#stopsInFlight++;
      return this.#decide(signal, undefined).finally(() => this.#stopsInFlight--);
    }
    // Read now, because a verdict that lands while the signal is queued is not the one that the person saw.
    const evidenceAtArrival = this.#current.standing?.evidence;
    this.#decisionQueue = this.#decisionQueue.then(() => this.#decide(signal, evidenceAtArrival));
    return this.#decisionQueue;
  }

  async #decide(signal: DecisionSignal, evidenceAtArrival: string | undefined): Promise<void> {
    const { id } = this.plan;
    const { decision, ending } = await control.receiveDecision(id, signal);
    if (ending && ending !== 'switched') {
      if (ending !== this.#outcome?.ending) this.ended(ending, STOPPED_BECAUSE);
      this.#stopped = ending;
      this.#runbook.cancel();
    }
    if (!decision) return;

    // Abort beats approve, in whichever order they came.
    await condition(() => this.#stopsInFlight === 0);
    const result = applyDecision(this.plan, this.#current, decision, evidenceAtArrival, Date.now());
    const accepted = await control.recordRuling(id, decision.id, result);
    if (accepted && result.place) this.moveTo(result.place);
  }
}
