import { gateFrom, unmeasured } from '../evals/gates/gate.ts';
import {
  type Decision,
  type DecisionKind,
  type Ending,
  type Place,
  type Ruling,
  readSignal,
  type Standing,
} from '../evals/rollout.ts';
import { wayBackClosed } from '../runtime/withdrawn.ts';
import type { Database } from '../store/database.ts';
import { findDecision, recordRuling, submitDecision } from '../store/decisions.ts';
import { addNotice } from '../store/notices.ts';
import { rolloutById, savePlace } from '../store/rollouts.ts';
import { endRollout } from '../store/routes.ts';
import { type LookRequest, recordVerdict } from './look.ts';

export interface Received {
  /** Present while it still needs the workflow's ruling. */
  decision?: Decision;
  ending?: Ending;
}

export interface ControlActivities {
  /** `key` names a signal that brings no id of its own. An abort or a rollback takes effect here. */
  receiveDecision(id: string, signal: { kind: DecisionKind; payload: unknown; key: string }): Promise<Received>;
  recordRuling(id: string, decisionId: string, ruling: Ruling): Promise<boolean>;
  savePlace(id: string, place: Place): Promise<void>;
  /** Tells people that the rollout waits for them. `reminder` counts from 0. */
  askForDecision(id: string, place: Place, reminder: number): Promise<void>;
  recordBrokenGate(request: LookRequest): Promise<Standing>;
  endRollout(id: string, ending: Ending, because: string): Promise<Ending>;
}

export function controlActivities(db: Database): ControlActivities {
  return {
    async receiveDecision(id, { kind, payload, key }) {
      const { decision: signalled, refusal } = readSignal(kind, payload, key, Date.now());
      const earlier = signalled.id === key ? undefined : await findDecision(db, id, signalled.id);
      // A person may give two decisions one id, such as a ticket's number.
      const repeated =
        earlier?.kind === kind && earlier.by === signalled.by && earlier.step === (signalled.step ?? null);
      const decision = earlier && !repeated ? { ...signalled, id: key } : signalled;
      const closed = refusal || repeated ? undefined : await wayBackClosed(db, await rolloutById(db, id), kind);
      const { outcome } = await submitDecision(db, id, decision, { refusal: refusal ?? closed, signal: false });
      const { ending } = await rolloutById(db, id);
      // Only the API records when a decision was made. Any other may have waited in Temporal, so it is taken as in time.
      const at = repeated ? earlier.at.getTime() : 0;
      return { ...(outcome === 'pending' && { decision: { ...decision, at } }), ...(ending && { ending }) };
    },

    recordRuling: (id, decisionId, ruling) => recordRuling(db, id, decisionId, ruling),

    savePlace: (id, place) => savePlace(db, id, place),

    async askForDecision(id, { version, step, state, deadline = 0 }, reminder) {
      const { suite } = await rolloutById(db, id);
      const need = state === 'blocked' ? 'is blocked and needs a decision' : 'has passed and needs approval';
      const by = new Date(deadline).toISOString().slice(0, 16).replace('T', ' ');
      const text = `${reminder > 0 ? 'Reminder: ' : ''}${suite}: the ${step} step ${need} by ${by} UTC, or the rollout expires.`;
      const kind = reminder > 0 ? 'reminder' : state === 'blocked' ? 'gate_failed' : 'approval_needed';
      await addNotice(db, { key: `${id}:wait-${version}-${reminder}`, kind, suite, rolloutId: id, text });
    },

    recordBrokenGate(request) {
      const message = "The step's work kept failing. The worker's log has the error.";
      return recordVerdict(db, request, gateFrom([unmeasured(message)]));
    },

    endRollout: (id, ending, because) => endRollout(db, id, ending, because),
  };
}
