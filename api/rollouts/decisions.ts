import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { type Decision, DecisionFields, DecisionKind, decisionPermissionRefusal } from '../../rollout/decisions.ts';
import { redactReason } from '../../runtime/redact-reason.ts';
import { whyCannotRollBack } from '../../runtime/withdrawal.ts';
import { findDecision, submitDecision } from '../../store/rollouts/decisions.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { type EndpointResult, endpoint, type RequestContext } from '../http/endpoint.ts';
import { requireRollout } from './status.ts';
import { decisionView } from './view.ts';

const ANSWER_WITHIN_MS = 10_000;
const POLL_MS = 40;

const SUMMARIES: Record<DecisionKind, string> = {
  approve: 'Approve a step whose gate has passed',
  override: 'Accept a tolerance category that failed or is too thin, or traffic that could not be judged',
  extend: 'Give a waiting step more time, or another try at unscored work. A larger `percent` takes approvers',
  abort: 'End the rollout, with all traffic on the baseline',
  rollback: 'Return all traffic to the baseline, also after the switch',
};

function fieldsOf(kind: DecisionKind): z.ZodObject & z.ZodType<z.infer<typeof DecisionFields>> {
  const fields =
    kind === 'extend' ? DecisionFields : DecisionFields.extend({ percent: z.never('is only for extend').optional() });
  return (fields as typeof DecisionFields).strict().required(kind === 'approve' ? { step: true } : { reason: true });
}

export const decisionEndpoints = DecisionKind.options.map((kind) =>
  endpoint(
    {
      method: 'post',
      path: `/api/rollouts/:id/${kind}`,
      summary: `${SUMMARIES[kind]}. 200 accepted, 409 refused, 202 stored but no worker has answered yet`,
      // The role is checked in the handler, so that an attempt without it goes on the record.
      action: 'read',
      control: true,
      input: fieldsOf(kind),
    },
    (call, fields) => decide(call, kind, fields),
  ),
);

async function decide(
  { db, caller, id, dispatch }: RequestContext,
  kind: DecisionKind,
  fields: z.infer<typeof DecisionFields>,
): Promise<EndpointResult> {
  const rollout = await requireRollout(db, id);
  const decision = bind(rollout, {
    ...fields,
    reason: await redactReason(db, rollout.suite, fields.reason),
    id: randomUUID(),
    kind,
    by: caller.name,
    role: caller.role,
    at: Date.now(),
  });
  const unauthorised = decisionPermissionRefusal(decision, rollout.percent);
  let stored = await submitDecision(db, id, decision, {
    refusal: unauthorised ?? untimely(rollout, decision) ?? (await whyCannotRollBack(db, rollout, kind)),
    signal: true,
  });
  dispatch();

  const giveUpAt = Date.now() + ANSWER_WITHIN_MS;
  while (stored.outcome === 'pending' && Date.now() < giveUpAt) {
    await sleep(POLL_MS);
    stored = (await findDecision(db, id, decision.id)) ?? stored;
  }
  return {
    status: unauthorised ? 403 : { accepted: 200, pending: 202, refused: 409 }[stored.outcome],
    body: decisionView(stored),
  };
}

/** Ties a decision to what waits now, so that a signal which is held up cannot land on something newer. */
function bind({ place, percent }: Rollout, decision: Decision): Decision {
  const step = decision.step ?? place?.step;
  const onlyTime = decision.kind === 'extend' && (decision.percent ?? 0) <= percent;
  const unambiguous = step === place?.step && (place?.verdicts === 1 || onlyTime);
  return { ...decision, step, evidence: decision.evidence ?? (unambiguous ? place?.standing?.evidence : undefined) };
}

/** A decision on a step with no verdict waiting has nothing to be tied to, so it is never sent. */
function untimely({ place, ending }: Rollout, { kind, step }: Decision): string | undefined {
  if (ending || kind === 'abort' || kind === 'rollback' || (place?.standing && step === place.step)) return undefined;
  const where = `The rollout is at the ${place?.step ?? 'suite'} step${place?.standing ? '' : ', which is still running'}`;
  return `${where}. No verdict of the ${step ?? 'suite'} step waits for a decision.`;
}
