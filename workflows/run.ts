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
import type { DecisionKind, Ending, Place, Plan } from '../evals/rollout.ts';
import { control } from './activities.ts';
import { decisionSignals } from './messages.ts';
import { enter, rule } from './places.ts';

/** What one run of the workflow hands to the next. */
export interface Carried {
  place: Place;
  looks: number;
}

/** A rollout's state, and the handling of people's decisions, which goes on beside whatever the runbook is doing. */
export class Run {
  readonly plan: Plan;
  place: Place;
  looks: number;
  readonly #runbook = new CancellationScope();
  #stopped?: Ending;
  #stopsInFlight = 0;
  #queue: Promise<void> = Promise.resolve();

  constructor(plan: Plan, carried?: Carried) {
    this.plan = plan;
    this.place = carried?.place ?? enter(plan, 'suite', Date.now());
    this.looks = carried?.looks ?? 0;
    for (const [kind, signal] of Object.entries(decisionSignals)) {
      setHandler(signal, (payload) =>
        CancellationScope.nonCancellable(() => this.#hear(kind as DecisionKind, payload)),
      );
    }
  }

  /** Follows the runbook until it ends, or a person or a cancellation ends it. */
  async follow(runbook: () => Promise<Ending>): Promise<Ending> {
    const ending = await this.#runbook
      .run(() => control.savePlace(this.plan.id, this.place).then(runbook))
      .catch((error: unknown) => {
        if (!isCancellation(error)) throw error;
        return (
          this.#stopped ?? CancellationScope.nonCancellable(() => this.end('aborted', 'Its workflow was cancelled.'))
        );
      });
    await CancellationScope.nonCancellable(() => this.decisionsAnswered());
    return this.#stopped ?? ending;
  }

  end(ending: Ending, because: string): Promise<Ending> {
    return control.endRollout(this.plan.id, ending, because);
  }

  decisionsAnswered(): Promise<void> {
    return condition(allHandlersFinished);
  }

  /** A canary that looks often, or is extended, would outgrow one run's history. */
  async continueIfLong(): Promise<void> {
    if (workflowInfo().historyLength < this.plan.maxEvents) return;
    await this.decisionsAnswered();
    await makeContinueAsNewFunc({})(this.plan, { place: this.place, looks: this.looks } satisfies Carried);
  }

  #hear(kind: DecisionKind, payload: unknown): Promise<void> {
    const signal = { kind, payload, key: uuid4() };
    if (kind === 'abort' || kind === 'rollback') {
      this.#stopsInFlight++;
      return this.#receive(signal, undefined).finally(() => this.#stopsInFlight--);
    }
    // Noted now: a verdict that lands while the signal waits its turn is not what the person saw.
    const facing = this.place.standing?.evidence;
    this.#queue = this.#queue.then(() => this.#receive(signal, facing));
    return this.#queue;
  }

  async #receive(
    signal: { kind: DecisionKind; payload: unknown; key: string },
    facing: string | undefined,
  ): Promise<void> {
    const { id } = this.plan;
    const { decision, ending } = await control.receiveDecision(id, signal);
    if (ending && ending !== 'switched') {
      this.#stopped = ending;
      this.#runbook.cancel();
    }
    if (!decision) return;

    // Abort beats approve, in whichever order they came.
    await condition(() => this.#stopsInFlight === 0);
    const ruling = rule(this.plan, this.place, decision, facing, Date.now());
    const stands = await control.recordRuling(id, decision.id, ruling);
    if (stands && ruling.place) this.place = ruling.place;
  }
}
