import type { Fault } from '../../models/reply.ts';
import type { Arm } from '../../models/route.ts';
import type { Call } from '../../traffic/call.ts';
import type { Conversation } from '../../traffic/conversation.ts';

export interface ArmCalls {
  all: Call[];
  /** Those that count toward its grade: all but errors, and calls that the app left before any answer. */
  graded: Call[];
  /** How one of those failed to answer. */
  fault: Fault | undefined;
  errored: boolean;
}

/** A conversation may have begun before the canary or on the other arm, and only an arm's own calls count for it. */
export function callsOfArm({ calls, fault }: Conversation, rolloutId: string, arm: Arm): ArmCalls {
  const all = calls.filter((call) => call.rolloutId === rolloutId && call.arm === arm);
  const graded = all.filter(
    (call) => call.fault !== 'error' && (call.ending !== 'abandoned' || call.reply || call.fault),
  );
  // A conversation that is full takes the fault of a call that it had no room for.
  const faults = calls.some((call) => call.fault) ? all.map((call) => call.fault) : [fault];
  return { all, graded, fault: faults.find((one) => one && one !== 'error'), errored: faults.includes('error') };
}
