import { type Finding, type Gate, gateFrom, unmeasurable, unmeasured } from './gate.ts';

/** A long weekend with no traffic does not make a canary stale. */
export const FRESH_MS = 3 * 86_400_000;

/** How far a finding that was accepted may have grown since. */
const GROWTH = 1.5;

const NO_EMERGENCY = 'The baseline answers again, so this is no emergency. Abort, and start an ordinary rollout.';

export interface Readiness {
  /** What the canary's last look found, and how old its newest judged conversation is. An emergency has no canary. */
  canary?: { findings: Finding[]; ageMs: number | undefined };
  /** The findings on the canary that people have overridden. */
  accepted: Finding[];
  /** Why the judge does not pass its calibration today. */
  calibration: Finding[];
  /** Why each release did not answer a trial request, if it did not. */
  candidateSilent: string | undefined;
  baselineSilent: string | undefined;
  baselineRetiresOn: string | undefined;
}

export type SwitchGate = Gate & {
  canRollBack: boolean;
  /** The day on which the way back closes, if that is known. */
  rollBackUntil: string | null;
};

/** A baseline that has stopped answering is no reason to stay on it, so that is reported and does not block. */
export function switchGate({
  canary,
  accepted,
  calibration,
  candidateSilent,
  baselineSilent,
  baselineRetiresOn,
}: Readiness): SwitchGate {
  const isAccepted = ({ verdict, cause, category, topic, size = 0 }: Finding): boolean =>
    verdict !== 'fail' &&
    accepted.some(
      (one) =>
        one.cause === cause && one.category === category && one.topic === topic && size <= GROWTH * (one.size ?? 0),
    );
  const ageMs = canary?.ageMs ?? 0;
  const problems = [
    ...(ageMs > FRESH_MS
      ? [`The canary's evidence is stale: no conversation has been judged for ${Math.floor(ageMs / 86_400_000)} days.`]
      : []),
    ...(candidateSilent ? [candidateSilent] : []),
  ];
  const gate = gateFrom([
    ...(canary?.findings ?? []).filter((finding) => !isAccepted(finding)),
    ...(canary || baselineSilent ? [] : [unmeasurable(NO_EMERGENCY)]),
    ...calibration,
    ...problems.map(unmeasured),
  ]);
  const notes = (canary?.findings ?? [])
    .filter(isAccepted)
    .map(({ category, message }) => `Overridden: ${category ? `${category}: ${message}.` : message}`);
  return { ...gate, notes, canRollBack: !baselineSilent, rollBackUntil: baselineRetiresOn ?? null };
}
