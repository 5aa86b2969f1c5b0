import type { PairVerdict } from '../../evals/judge/judge.ts';
import { describeWrite, type RecordedStep, Recording, recordedAnswer } from '../../evals/shadow/recording.ts';
import type { ConversationReplay } from '../../evals/shadow/replay.ts';
import type { SkipReason } from '../../evals/shadow/skips.ts';
import { isAnswer, type Message, toolUsesIn } from '../../providers/message.ts';
import { FAULT_TEXT, type Fault } from '../../providers/reply.ts';
import type { Call } from '../../traffic/call.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import { type CallKind, type TranscriptEntry, transcriptOf } from '../../traffic/transcript.ts';

// Sets a shadow's replay beside the conversation that it was made from.

export interface PairSide {
  /** The places in its messages at which another agent took over. */
  handoffs: number[];
  /** How it failed to answer. */
  failure: string | null;
}

export interface PairView {
  conversation: string;
  category: string | null;
  outcome: string;
  turns: {
    /** Counts from 1. A turn that was taken up again after `stopped` comes more than once. */
    turn: number;
    kind: CallKind;
    /** Whether it is part of a side call. */
    side: boolean;
    /** The calls since the last turn that were not replayed, such as those that failed or were abandoned. */
    before: TranscriptEntry[];
    /** What was said since those. */
    asked: Message[];
    baseline: Message[];
    /** Whether that is the baseline's replay, and not its recording. */
    replayed: boolean;
    candidate: Message[] | null;
    sides: Record<Arm, PairSide>;
    /** Its reasons are from both orders: in the first, A is the baseline. */
    comparison: PairVerdict | null;
    skipped: SkipReason | null;
    /** Why it was compared at a step, and not at its end. */
    stopped: SkipReason | null;
    writes: string[];
  }[];
  /** The calls after the last turn, which were not replayed either. */
  after: TranscriptEntry[];
}

export function turnsOfPair(id: string, calls: Call[], replay: ConversationReplay): Pick<PairView, 'turns' | 'after'> {
  const recording = new Recording({ id, calls });
  const entries = transcriptOf(calls);
  const places = new Map(entries.map((entry, at) => [entry.id, at]));
  let next = 0;
  const turns = replay.turns.map((replayed, at): PairView['turns'][number] => {
    const { answer, control, comparison = null, skipped = null, stopped = null, writes } = replayed;
    const { steps: rest, number, kind: turnKind } = recording.find(replayed, at);
    const side = turnKind === 'side';
    const steps = rest.slice(0, replayed.steps);
    const [first, last] = [steps[0], steps.at(-1)].map((step) => step && places.get(step.call.id));
    const before = entries.slice(next, first ?? next);
    if (last !== undefined) next = last + 1;
    const { asked = [], kind = 'opening' } = (first !== undefined && entries[first]) || {};
    const baseline = control?.messages ?? recordedAnswer(steps);
    return {
      turn: number,
      kind,
      side,
      before,
      asked,
      baseline,
      replayed: control !== undefined,
      candidate: answer?.messages ?? null,
      sides: {
        baseline: sideOf(baseline, (control ?? steps.at(-1)?.call)?.fault, rest),
        candidate: sideOf(answer?.messages ?? [], answer?.fault, rest),
      },
      comparison,
      skipped,
      stopped,
      writes: writes.map(describeWrite),
    };
  });
  return { turns, after: entries.slice(next) };
}

/** As in the replay, an answer is handed off where it calls what the recording handed off with. */
function sideOf(messages: Message[], fault: Fault | undefined, steps: RecordedStep[]): PairSide {
  const waiting = steps.filter(({ handsOff }) => handsOff);
  const handoffs: number[] = [];
  let called: string[] = [];
  for (const [at, message] of messages.entries()) {
    if (!isAnswer(message)) continue;
    if (waiting[handoffs.length]?.recorded.some(({ call }) => called.includes(call.name))) handoffs.push(at);
    called = toolUsesIn([message]).map(({ name }) => name);
  }
  return { handoffs, failure: fault ? FAULT_TEXT[fault] : null };
}
