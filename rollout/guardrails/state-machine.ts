import type { Arm } from '../../traffic/route-schemas.ts';
import { isProbeDue, type ProbePair, probesConfirm, recentProbes } from './after-switch.ts';
import { type Breach, type ConversationHealth, findBreach, latestInformative, needsProbe } from './breaches.ts';

// The guardrails of one rollout. Each check begins with a reading of its traffic. A step may answer that with a probe,
// whose result is the next reading of the same check.

/** How long the candidate must keep failing probes that the baseline passes. The gateway covers a shorter blip. */
const FAILING_MS = 30_000;
/** After the baseline answers a probe, treat the provider as up for this long. Then it has to be shown afresh. */
const PROVIDER_UP_MS = 10 * 60_000;

/** It is held only in memory. Losing it can delay a rollback, and cannot cause one. */
export interface GuardrailState {
  /** When the candidate was last probed on its own, or when watching began. */
  probedAt: number;
  /** Since when the candidate has failed every probe that the baseline passed. */
  failingSince?: number;
  /** After a switch: since when the baseline has answered every probe. */
  baselineUpSince?: number;
  /** After a switch: the latest side-by-side probes. */
  pairs: ProbePair[];
}

export interface TrafficReading {
  kind: 'traffic';
  /** False for a live canary. */
  switched: boolean;
  /** Each arm's latest conversations, newest first. */
  arms: Record<Arm, (ConversationHealth & { id: string })[]>;
  /** The suite's `max_latency_ratio`. */
  slowerBy: number;
}

export type ProbeResult = { outcome: 'answered'; ms: number } | { outcome: 'failed' | 'throttled' };

interface ComparisonReading extends Record<Arm, ProbeResult> {
  kind: 'comparison';
  /** The traffic, and the breach in it, that the comparison was asked for. */
  traffic: TrafficReading;
  breach: Breach;
}

interface ProbeReading {
  kind: 'probe';
  candidate: ProbeResult;
  /** Present when the candidate failed. */
  baseline?: ProbeResult;
  tookMs: number;
}

export type GuardrailReading = TrafficReading | ComparisonReading | ProbeReading;

export type GuardrailAction =
  | { kind: 'roll_back'; breach: Breach }
  /** Recompute how long the gateway waits for the candidate before it also asks the baseline. */
  | { kind: 'refresh_deadlines' }
  /** Probe both releases at once, to see whether a breach after the switch is the candidate's fault. */
  | { kind: 'compare'; breach: Breach }
  /** Probe the candidate, and then the baseline if that fails. `like` is a conversation whose bad call to imitate. */
  | { kind: 'probe'; like?: string };

interface GuardrailTransition {
  state: GuardrailState;
  actions: GuardrailAction[];
}

export function initialGuardrailState(now: number): GuardrailState {
  return { probedAt: now, pairs: [] };
}

/** `now` is when the check began, for each of its readings. */
export function stepGuardrails(state: GuardrailState, reading: GuardrailReading, now: number): GuardrailTransition {
  switch (reading.kind) {
    case 'traffic':
      return { state, actions: (reading.switched ? onSwitchedTraffic : onCanaryTraffic)(state, reading, now) };
    case 'comparison':
      return onComparison(state, reading, now);
    case 'probe':
      return onProbe(state, reading, now);
  }
}

/** Both arms are live, so an outage shows in both, and a breach needs no confirming. */
function onCanaryTraffic(state: GuardrailState, traffic: TrafficReading, now: number): GuardrailAction[] {
  const breach = findBreach(traffic.arms, now, { slowerBy: traffic.slowerBy, switched: false });
  return breach ? [{ kind: 'roll_back', breach }] : [{ kind: 'refresh_deadlines' }, ...probeIfDue(state, traffic, now)];
}

/** No other arm would show an outage, so only conversations that began while the baseline was answering probes count. */
function onSwitchedTraffic(state: GuardrailState, traffic: TrafficReading, now: number): GuardrailAction[] {
  const { arms, slowerBy } = traffic;
  const since = providerUpSince(state, now) ?? now - PROVIDER_UP_MS;
  const candidate = arms.candidate.filter(({ beganAt }) => beganAt >= since);
  const breach = findBreach({ ...arms, candidate }, now, { slowerBy, switched: true });
  return breach && isProbeDue(breach, recentProbes(state.pairs, now), now)
    ? [{ kind: 'compare', breach }]
    : probeIfDue(state, traffic, now);
}

function onComparison(state: GuardrailState, reading: ComparisonReading, now: number): GuardrailTransition {
  const { traffic, breach, baseline, candidate } = reading;
  const otherwise = probeIfDue(state, traffic, now);
  // One throttled probe says nothing. When both are throttled the traffic was too, which counts as an outage.
  if (baseline.outcome === 'throttled' && candidate.outcome !== 'throttled') return { state, actions: otherwise };

  const upSince = providerUpSince(state, now);
  const pair = { at: now, baseline: latencyOf(baseline), candidate: latencyOf(candidate) };
  const pairs = [...recentProbes(state.pairs, now), ...(candidate.outcome === 'throttled' ? [] : [pair])];
  const baselineUp = baseline.outcome === 'answered';
  const confirmed = baselineUp && upSince !== undefined && probesConfirm(breach, pairs, traffic.slowerBy);
  return {
    state: { ...state, pairs, baselineUpSince: baselineUp ? (upSince ?? now) : undefined },
    actions: confirmed ? [{ kind: 'roll_back', breach }] : otherwise,
  };
}

function onProbe(
  state: GuardrailState,
  { candidate, baseline, tookMs }: ProbeReading,
  now: number,
): GuardrailTransition {
  const { probedAt, failingSince } = state;
  const next = (since: number | undefined, ...actions: GuardrailAction[]): GuardrailTransition => ({
    state: { ...state, probedAt: now, failingSince: since },
    actions,
  });
  // An eval may be using up the provider's rate limit, so the time since the last probe counts neither way.
  if ((baseline ?? candidate).outcome === 'throttled')
    return next(failingSince === undefined ? undefined : failingSince + now - probedAt);
  if (baseline?.outcome !== 'answered') return next(undefined);
  // One failure may be a blip, even if it was a hang that lasted longer than `FAILING_MS`.
  if (failingSince === undefined) return next(now);

  const failingMs = now + tookMs - failingSince;
  if (failingMs < FAILING_MS) return next(failingSince);
  const message = `The candidate has failed every trial request for ${Math.round(failingMs / 1000)} s, and the baseline has not.`;
  return next(failingSince, { kind: 'roll_back', breach: { topic: 'errors', message } });
}

/** The probe imitates the latest call if that went wrong, since its API or its parameters may be the cause. */
function probeIfDue(state: GuardrailState, { arms }: TrafficReading, now: number): GuardrailAction[] {
  if (state.failingSince === undefined && !needsProbe(arms.candidate, state.probedAt, now)) return [];
  const latest = latestInformative(arms.candidate);
  return [{ kind: 'probe', like: latest?.fault || latest?.late ? latest.id : undefined }];
}

function providerUpSince({ baselineUpSince }: GuardrailState, now: number): number | undefined {
  return baselineUpSince !== undefined && now - baselineUpSince < PROVIDER_UP_MS ? baselineUpSince : undefined;
}

function latencyOf(result: ProbeResult): number {
  return result.outcome === 'answered' ? result.ms : Infinity;
}
