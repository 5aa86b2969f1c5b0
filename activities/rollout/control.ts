import { brokenFinding, gateFromFindings } from '../../evals/gates/gate.ts';
import {
  type Decision,
  type DecisionInput,
  type DecisionKind,
  type DecisionResult,
  decisionPermissionRefusal,
  parseDecisionSignal,
} from '../../rollout/decisions.ts';
import { unblockAdvice } from '../../rollout/remedies.ts';
import { type Ending, type RolloutState, type VerdictSummary } from '../../rollout/state.ts';
import { redactReason } from '../../runtime/redact-reason.ts';
import { whyCannotRollBack } from '../../runtime/withdrawal.ts';
import type { Database } from '../../store/database.ts';
import { addNotice } from '../../store/notices/notices.ts';
import type { StoredDecision } from '../../store/rollouts/decision-outcomes.ts';
import { findDecision, saveDecisionResult, submitDecision } from '../../store/rollouts/decisions.ts';
import { evidenceOf } from '../../store/rollouts/evidence.ts';
import { rolloutById, saveRolloutState } from '../../store/rollouts/rollouts.ts';
import { endRollout } from '../../store/routes/routes.ts';
import { dayOf } from '../../util/days.ts';
import { expireUnlessDecided, switchIfProven } from './ending.ts';
import { type LookRequest, recordVerdict, storedVerdict } from './gate-activity.ts';

export interface ReceivedDecision {
  /** Present while it still needs the workflow's ruling. */
  decision?: DecisionInput;
  ending?: Ending;
}

export interface ControlActivities {
  /** `key` names a signal that brings no id of its own. An abort or a rollback takes effect here. */
  receiveDecision(id: string, signal: { kind: DecisionKind; payload: unknown; key: string }): Promise<ReceivedDecision>;
  recordRuling(id: string, decisionId: string, ruling: DecisionResult): Promise<boolean>;
  savePlace(id: string, place: RolloutState): Promise<void>;
  /** Tells people that the rollout waits for them. `reminder` counts from 0. */
  askForDecision(id: string, place: RolloutState, reminder: number): Promise<void>;
  recordBrokenGate(request: LookRequest): Promise<VerdictSummary>;
  /** Tells people, at most once a day for each step. */
  reportMissedLook(request: LookRequest): Promise<void>;
  expireUnlessDecided(id: string, place: RolloutState, because: string): Promise<Ending | undefined>;
  endRollout(id: string, ending: Ending, because: string): Promise<Ending>;
}

export function controlActivities(db: Database): ControlActivities {
  return {
    async receiveDecision(id, { kind, payload, key }) {
      const { decision: signalled, stored, refusal } = parseDecisionSignal(kind, payload, key, Date.now());
      const earlier = signalled.id === key ? undefined : await findDecision(db, id, signalled.id);
      const repeated = earlier && repeats(earlier, signalled, stored);
      const submit = async (): Promise<StoredDecision> => {
        const rollout = await rolloutById(db, id);
        const reason = await redactReason(db, rollout.suite, signalled.reason);
        const refused = refusal ?? decisionPermissionRefusal(signalled, rollout.percent);
        const handling = { refusal: refused ?? (await whyCannotRollBack(db, rollout, kind)), signal: false };
        return submitDecision(db, id, { ...signalled, reason, id: earlier ? key : signalled.id }, handling);
      };
      const kept = repeated ? earlier : await submit();
      const { ending, percent } = await rolloutById(db, id);
      // An API of 0.1.0 may have stored a lead's larger share that is only now delivered.
      const unauthorised = kept.outcome === 'pending' && decisionPermissionRefusal(signalled, percent);
      if (unauthorised) await saveDecisionResult(db, id, kept.id, { answer: unauthorised });
      const { reason: _typed, ...said } = signalled;
      // Only the API records when a decision was made. Any other may have waited in Temporal, so it is taken as in time.
      const at = stored ? kept.at.getTime() : 0;
      const decision = { ...said, id: kept.id, at, hasReason: kept.reason !== null, shareNeedsApproval: true };
      return { ...(kept.outcome === 'pending' && !unauthorised && { decision }), ...(ending && { ending }) };
    },

    recordRuling: (id, decisionId, ruling) => saveDecisionResult(db, id, decisionId, ruling),

    savePlace: (id, place) => saveRolloutState(db, id, place),

    async askForDecision(id, { version, step, state, standing, deadline = 0 }, reminder) {
      const { suite, plan } = await rolloutById(db, id);
      const blocked = state === 'blocked' && (await evidenceOf(db, [id])).find((one) => one.id === standing?.evidence);
      const advice = blocked ? ` ${unblockAdvice({ step, emergency: plan.emergency }, blocked.gate.findings)}` : '';
      const need = state === 'blocked' ? 'is blocked and needs a decision' : 'has passed and needs approval';
      const by = new Date(deadline).toISOString().slice(0, 16).replace('T', ' ');
      const text = `${reminder > 0 ? 'Reminder: ' : ''}${suite}: the ${step} step ${need} by ${by} UTC, or the rollout expires.${advice}`;
      const kind = reminder > 0 ? 'reminder' : state === 'blocked' ? 'gate_failed' : 'approval_needed';
      await addNotice(db, { key: `${id}:wait-${version}-${reminder}`, kind, suite, rolloutId: id, text });
    },

    async recordBrokenGate(request) {
      const message = "The step's work kept failing. The worker's log has the error.";
      return (
        (await storedVerdict(db, request)) ?? recordVerdict(db, request, gateFromFindings([brokenFinding(message)]))
      );
    },

    async reportMissedLook({ id, place: { step }, now }) {
      const { suite } = await rolloutById(db, id);
      const [what, risk] = step === 'shadow' ? [step, ''] : ['canary', ', so a regression could go unseen'];
      const text = `${suite}: the ${what} could not be measured${risk}. It is tried again at the next look. The worker's log has the error.`;
      await addNotice(db, { key: `${id}:missed-${step}-${dayOf(now)}`, kind: 'alert', suite, rolloutId: id, text });
    },

    expireUnlessDecided: (id, place, because) => expireUnlessDecided(db, id, place, because),

    endRollout: (id, ending, because) =>
      ending === 'switched' ? switchIfProven(db, id, because) : endRollout(db, id, ending, because),
  };
}

/**
 * A person may give several decisions one id, such as a ticket's number. A refused one may be right by now, and an
 * extension adds time whenever it is sent, so neither is a repeat once it has been answered, unless the API sent it.
 */
function repeats(earlier: StoredDecision, { kind, by, step, evidence }: Decision, stored = false): boolean {
  const same =
    earlier.kind === kind &&
    earlier.by === by &&
    earlier.step === (step ?? null) &&
    earlier.evidence === (evidence ?? null);
  return same && (stored || earlier.outcome === 'pending' || (earlier.outcome === 'accepted' && kind !== 'extend'));
}
