import { ActivityFailure, condition, isCancellation, sleep } from '@temporalio/workflow';
import type { GateActivity } from '../activities/look.ts';
import type { Ending, Place, Standing, Step } from '../evals/rollout.ts';
import { control, gates } from './activities.ts';
import { awaitPeople } from './places.ts';
import type { Run } from './run.ts';

const DAY = 86_400_000;
/** How long an expiry waits for a decision that was made in time. Counted in tries, so that an outage uses up none of it. */
const GRACE = { tries: 30, everyMs: 20_000 };

/** A step returns an ending if the rollout ends there, and nothing if it goes on. */
type Outcome = Promise<Ending | undefined>;

/** Measures until the gate passes or is overridden. A blocked gate waits for people, who may have it measure again. */
export async function gate(run: Run, step: Step, activity: GateActivity): Outcome {
  // No step follows the switch, so an approval there leads back to its gate.
  while (run.place.step === step && (run.place.state !== 'awaiting_approval' || step === 'switch')) {
    if (run.place.state !== 'running') {
      const ending = await waitForPeople(run);
      if (ending) return ending;
      continue;
    }
    const standing = await measure(run, activity);
    if (standing.verdict === 'fail' && isLive(run, step)) return rollBack(run);
    if (standing.mustPassFailed) return run.end('rejected', `A must-pass category failed at the ${step} step.`);
    if (standing.verdict === 'pass' && step === 'switch' && run.place.approved) return undefined;
    run.place = awaitPeople(run.plan, run.place, standing, Date.now());
    await control.savePlace(run.plan.id, run.place);
  }
  return undefined;
}

export async function approval(run: Run, step: Step): Outcome {
  while (run.place.step === step) {
    const ending = await waitForPeople(run);
    if (ending) return ending;
  }
  return undefined;
}

export async function switchTraffic(run: Run): Promise<Ending> {
  await run.decisionsAnswered();
  const { step, state, approved } = run.place;
  // Every step lets through a place that is not its own, such as one that a later version carried over.
  // A plain error fails only this task, so the rollout waits for a worker that knows the place.
  if (step !== 'switch' || state !== 'running' || !approved)
    throw new Error(`Traffic moves only at an approved switch, not at ${step} ${state}. Upgrade this worker.`);
  const ending = await run.end(
    'switched',
    `${run.plan.emergency ? 'It was an emergency, with no shadow or canary' : 'Every step was approved'}, and all traffic is on the candidate.`,
  );
  // For the day that the guardrails watch, a rollback can also come as a signal. After that it goes through the API alone.
  if (ending === 'switched') await sleep(DAY);
  return ending;
}

async function measure(run: Run, activity: GateActivity): Promise<Standing> {
  for (;;) {
    const standing = await look(run, activity);
    if (standing) return standing;
    const { step, until } = run.place;
    await sleep(Math.max(1, Math.min(run.plan.timing[step].looksEvery, until - Date.now())));
    await run.continueIfLong();
  }
}

async function look(run: Run, activity: GateActivity): Promise<Standing | undefined> {
  const request = { id: run.plan.id, look: ++run.looks, place: run.place, now: Date.now() };
  try {
    return await activity(request);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    // Only the look that must give a verdict is broken by this. After any other, the next one catches up.
    if (request.place.state === 'running' && request.now >= request.place.until)
      return control.recordBrokenGate(request);
    await control.reportMissedLook(request);
    return undefined;
  }
}

/** Returns when a decision changes the place. Until then it chases people, watches a live canary, and at last expires. */
async function waitForPeople(run: Run): Outcome {
  const { plan, place } = run;
  const { step, deadline = 0 } = place;
  const decided = (): boolean => run.place !== place;
  const askedAt = deadline - plan.approvals.expire;
  const remindEvery = Math.min(DAY, Math.ceil(plan.approvals.expire / 3));
  let lookAt = isLive(run, step) ? Date.now() + plan.timing.canary.looksEvery : Infinity;
  let remindAt = askedAt;

  while (!decided() && Date.now() < deadline) {
    if (Date.now() >= remindAt) {
      // Counted from the clock, so that downtime is followed by one reminder and not a burst.
      const reminder = Math.floor((Date.now() - askedAt) / remindEvery);
      remindAt = askedAt + (reminder + 1) * remindEvery;
      await control.askForDecision(plan.id, place, reminder);
    } else if (Date.now() >= lookAt) {
      lookAt = Date.now() + plan.timing.canary.looksEvery;
      if ((await look(run, gates.canaryGate))?.verdict === 'fail') return rollBack(run);
    } else {
      await condition(decided, Math.min(remindAt, lookAt, deadline) - Date.now());
    }
    await run.continueIfLong();
  }
  return expire(run, place);
}

/** A decision that was made in time may have waited for a worker, or still wait in the outbox for Temporal. */
async function expire(run: Run, place: Place): Outcome {
  const because = `Nobody decided on the ${place.step} step in time.`;
  const decided = (): boolean => run.place !== place;
  for (let tries = 0; ; tries++) {
    await run.decisionsAnswered();
    if (decided()) return undefined;
    if (tries === GRACE.tries) return run.end('expired', because);
    const ending = await control.expireUnlessDecided(run.plan.id, place, because);
    if (ending) return ending;
    await condition(decided, GRACE.everyMs);
  }
}

function isLive({ plan }: Run, step: Step): boolean {
  return !plan.emergency && (step === 'canary' || step === 'switch');
}

function rollBack(run: Run): Promise<Ending> {
  return run.end('rolled_back', 'The canary showed a regression, so it was taken off all traffic.');
}
