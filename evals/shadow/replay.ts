import { isDeepStrictEqual } from 'node:util';
import { varsMessageForJudge } from '../../project/schema/case.ts';
import type { Rubric } from '../../project/schema/suite.ts';
import type { ModelCaller } from '../../providers/calls/model-caller.ts';
import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';
import { canonicalText, hasMedia, isAnswer, isInstruction, type Message } from '../../providers/message.ts';
import type { Fault } from '../../providers/reply.ts';
import type { Call } from '../../traffic/call.ts';
import { RedactionError } from '../../traffic/redaction/redactor.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import { promptIn } from '../../traffic/storage/packer.ts';
import { promptLabel } from '../../traffic/turns.ts';
import { groupBy } from '../../util/lists.ts';
import { changedPrompts } from '../gates/reach.ts';
import { compareAnswers, type PairVerdict } from '../judge/judge.ts';
import type { ModelAnswer } from '../suite/tool-loop.ts';
import { type PlayedTurn, playTurn, type ShadowContext } from './play-turn.ts';
import { type RecordedStep, type Recording, recordedAnswer } from './recording.ts';
import type { SkipReason } from './skips.ts';

/**
 * The replay of a turn. If the recording cannot continue it, another replay starts at the turn's next recorded step.
 */
export interface TurnReplay extends Omit<PlayedTurn, 'steps'> {
  /**
   * The recorded call at which it began, its turn's number, and how many steps it covers. Version 0.1.0 stored one
   * replay for each turn, without these.
   */
  call?: string;
  turn?: number;
  steps?: number;
  /** The baseline's replay, if the candidate was compared with that instead of the recording. */
  control?: ModelAnswer;
  comparison?: PairVerdict;
}

export interface ConversationReplay {
  outcome: PairVerdict['outcome'] | SkipReason;
  /**
   * The outcome of the side calls, which do not count in `outcome`. With several prompts, `byPrompt` has each one's.
   */
  side?: PairVerdict['outcome'];
  byPrompt?: Record<string, PairVerdict['outcome']>;
  /** The release that failed to answer, if only one of them did. */
  faulted?: Arm;
  turns: TurnReplay[];
}

function skipOf({ hostedTools, missingHistory, request }: Call): SkipReason | undefined {
  if (hostedTools) return 'hosted_tools';
  if (missingHistory) return 'missing_history';
  return request.messages.some(hasMedia) ? 'media' : undefined;
}

/** Gives a model every recorded turn, and has the judge compare its answers with the recorded ones. */
export async function replayAgainstRecording(
  shadow: ShadowContext,
  model: ModelCaller,
  recording: Recording,
  rubric: Rubric | undefined,
): Promise<ConversationReplay | Unscored> {
  const played = await playAll(shadow, model, recording);
  return isUnscored(played)
    ? played
    : judgeAll(recording, played, (turn, steps) => judgeTurn(shadow, rubric, turn, steps));
}

/** Compares the candidate with a fresh replay of the baseline, so that a fault of the replay itself affects both. */
export async function replayAgainstControl(
  shadow: ShadowContext,
  recording: Recording,
  rubric: Rubric | undefined,
  earlier?: TurnReplay[],
): Promise<ConversationReplay | Unscored> {
  const played = earlier ?? (await playAll(shadow, shadow.candidate, recording));
  if (isUnscored(played)) return played;
  return judgeAll(recording, played, async ({ comparison: _comparison, ...turn }, steps) => {
    if (!turn.answer || steps.length === 0) return turn;
    const control = await playTurn(shadow, shadow.baseline, recording, steps).catch(unscoredIfUnredacted);
    if (isUnscored(control)) return control;
    const withControl = { ...turn, control: control.answer, skipped: control.skipped };
    return judgeTurn(shadow, rubric, withControl, steps, control.stopped);
  });
}

async function playAll(
  shadow: ShadowContext,
  model: ModelCaller,
  recording: Recording,
): Promise<TurnReplay[] | Unscored> {
  const turns: TurnReplay[] = [];
  for (const { steps, number } of recording.turns) {
    const skipped = steps.map(({ call }) => skipOf(call)).find(Boolean);
    for (let from = 0; from < steps.length; ) {
      const call = steps[from]?.call.id;
      const played: PlayedTurn | Unscored = skipped
        ? { writes: [], steps: steps.length, skipped }
        : await playTurn(shadow, model, recording, recording.find({ call }, 0).steps).catch(unscoredIfUnredacted);
      if (isUnscored(played)) return played;
      turns.push({ call, turn: number, ...played });
      from += played.steps;
    }
  }
  return turns;
}

function unscoredIfUnredacted(error: unknown): Unscored {
  if (error instanceof RedactionError) return { unscored: error.message };
  throw error;
}

async function judgeAll(
  recording: Recording,
  played: TurnReplay[],
  judge: (turn: TurnReplay, steps: RecordedStep[]) => Promise<TurnReplay | Unscored>,
): Promise<ConversationReplay | Unscored> {
  const turns: TurnReplay[] = [];
  for (const [at, turn] of played.entries()) {
    const judged = await judge(turn, recording.find(turn, at).steps);
    if (isUnscored(judged)) return judged;
    turns.push(judged);
  }
  return { ...outcomeOf(recording, turns), turns };
}

function baselineFault({ control, steps: count }: TurnReplay, steps: RecordedStep[]): Fault | undefined {
  return control ? control.fault : steps.slice(0, count).find(({ call }) => call.fault)?.call.fault;
}

const endsInCall = (messages: Message[]): boolean => !!messages.findLast(isAnswer)?.tool_calls?.length;

/** Cuts an answer off after this many replies. */
function truncateAfter(messages: Message[], replies: number): Message[] {
  const ends = messages.flatMap((message, at) => (isAnswer(message) ? at + 1 : []));
  return messages.slice(0, ends[replies - 1]);
}

/** `steps` are the recorded steps from where this replay began to the end of the turn. */
async function judgeTurn(
  { judge, baseline, candidate, known }: ShadowContext,
  rubric: Rubric | undefined,
  turn: TurnReplay,
  steps: RecordedStep[],
  controlStopped?: SkipReason,
): Promise<TurnReplay | Unscored> {
  const { answer, control, skipped, stopped } = turn;
  if (!answer || skipped) return turn;
  const otherFault = baselineFault(turn, steps);
  // A fault settles the turn with no judge, unless both answers were cut off, since those can still be compared.
  if ((answer.fault || control?.fault) && !(answer.fault === 'cut_off' && otherFault === 'cut_off')) {
    return answer.fault && otherFault ? { ...turn, skipped: 'both_failed' } : turn;
  }
  const replies = ({ messages }: ModelAnswer): number => messages.filter(isAnswer).length;
  // Two replays are compared only as far as both got.
  const commonReplies = Math.min(
    stopped ? replies(answer) : Infinity,
    control && controlStopped ? replies(control) : Infinity,
  );
  const [candidateAnswer, baselineAnswer] = control
    ? [truncateAfter(answer.messages, commonReplies), truncateAfter(control.messages, commonReplies)]
    : [answer.messages, recordedAnswer(steps.slice(0, turn.steps))];

  const answerTexts = (messages: Message[]): string[] => messages.filter(isAnswer).map(canonicalText);
  if (isDeepStrictEqual(answerTexts(candidateAnswer), answerTexts(baselineAnswer)))
    return { ...turn, comparison: { outcome: 'tie', reasons: ['The answers are the same.'] } };
  // If the app took a tool call as its answer, an answer in words could please the judge and be useless to the app.
  if (commonReplies === Infinity && endsInCall(baselineAnswer) && !endsInCall(candidateAnswer))
    return { ...turn, skipped: 'unfinished' };
  if (!judge) return { ...turn, skipped: 'no_judge' };

  // Show only the values of a changed prompt, so that the judge does not hold one release to the other's instructions.
  const changed = changedPrompts(baseline.release, candidate.release).map(({ name }) => name);
  const history = (steps[0] as RecordedStep).call.request.messages.flatMap((message) => {
    const prompt = isInstruction(message) ? promptIn(message, known) : undefined;
    return prompt && changed.includes(prompt.name) ? varsMessageForJudge(prompt.vars) : message;
  });
  const partial = endsInCall(candidateAnswer) || endsInCall(baselineAnswer);
  const comparison = await compareAnswers(judge, rubric, {
    history,
    baseline: baselineAnswer,
    candidate: candidateAnswer,
    partial,
  });
  if (!isUnscored(comparison)) return { ...turn, comparison };
  return comparison.refused ? { ...turn, skipped: 'judge_refused' } : comparison;
}

const OUTCOMES = ['loss', 'tie', 'win'] as const;
const outcomeBy = (lead: number): PairVerdict['outcome'] => OUTCOMES[Math.sign(lead) + 1] ?? 'tie';

/** Reduces a conversation to one outcome. Its turns are correlated, so it counts as a single observation. */
function outcomeOf(recording: Recording, turns: TurnReplay[]): Omit<ConversationReplay, 'turns'> {
  const located = turns.map((turn, at) => ({ ...turn, recorded: recording.find(turn, at) }));
  const answered = located.filter(({ answer, skipped }) => answer && !skipped);
  const faults = answered.map(
    (turn) => Number(!!baselineFault(turn, turn.recorded.steps)) - Number(!!turn.answer?.fault),
  );
  const [candidateFailed, baselineFailed] = [faults.includes(-1), faults.includes(1)];
  if (candidateFailed) return baselineFailed ? { outcome: 'tie' } : { outcome: 'loss', faulted: 'candidate' };
  const faulted = baselineFailed ? 'baseline' : undefined;
  if (answered.some(({ control, comparison }) => control?.fault && !comparison)) return { outcome: 'win', faulted };

  const leadOf = (group: typeof located): number =>
    group.reduce((sum, { comparison }) => sum + (comparison ? OUTCOMES.indexOf(comparison.outcome) - 1 : 0), 0);
  // Users regenerate the baseline's bad answers and keep its good ones, so adding up all the tries would be biased. For
  // each question, only the first try that is not a tie counts.
  const leadOver = (group: typeof located): number =>
    [...groupBy(group, ({ recorded }) => String(recorded.question)).values()]
      .map((tries) => [...groupBy(tries, ({ recorded }) => String(recorded.number)).values()].map(leadOf).find(Boolean))
      .reduce<number>((sum, lead = 0) => sum + Math.sign(lead), 0);

  const sideCalls = located.filter(({ recorded }) => recorded.kind === 'side');
  const main = located.filter(({ recorded }) => recorded.kind !== 'side');
  const side = sideCalls.some(({ comparison }) => comparison) ? outcomeBy(leadOver(sideCalls)) : undefined;
  const compared = located.filter(({ comparison }) => comparison);
  const prompts = [...groupBy(compared, ({ recorded }) => promptLabel((recorded.steps[0] as RecordedStep).call))];
  const byPrompt =
    prompts.length > 1
      ? Object.fromEntries(prompts.map(([name, promptTurns]) => [name, outcomeBy(leadOver(promptTurns))]))
      : undefined;
  const lead = leadOver(main);
  if (lead !== 0) return { outcome: outcomeBy(lead), side, byPrompt, faulted };

  // A turn that went unjudged, or whose final answer was never reached, could have broken the tie.
  const unjudged = main
    .map(({ skipped, stopped, steps, recorded }) => {
      const neverEnded = steps === recorded.steps.length && !recorded.steps.at(-1)?.recorded.length;
      return skipped ?? (neverEnded ? stopped : undefined);
    })
    .find(Boolean);
  return { outcome: unjudged ?? (compared.length > 0 ? 'tie' : 'no_answer'), side, byPrompt, faulted };
}
