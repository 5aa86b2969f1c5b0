import { type Conversation, turnsOf } from '../../models/conversation.ts';
import { type Message, textOf } from '../../models/message.ts';
import { costOf, type Price, sumOfCosts } from '../../models/price.ts';
import type { Arm } from '../../models/route.ts';
import type { Replay } from './replay.ts';

/** Numbers about one conversation, to be added up over a sample. One that is unknown is left out. */
export type Figures = Record<string, number>;

/** Each figure's sum, and how many conversations have it. */
export type Totals = Record<string, { sum: number; count: number }>;

export function figuresOf(
  conversation: Conversation,
  { turns }: Replay,
  prices: Record<Arm, Price | undefined>,
): Figures {
  const recorded = turnsOf(conversation.messages);
  const answers = turns.flatMap(({ answer }) => answer ?? []);
  const compared = turns.flatMap(({ answer, comparison }, at) =>
    answer && comparison ? { ...comparison, candidate: answer.messages, baseline: recorded[at]?.answer ?? [] } : [],
  );
  const writes = turns.flatMap((turn) => turn.writes);
  const replies = (messages: Message[]): Message[] => messages.filter(({ role }) => role === 'assistant');
  const length = (side: Arm): number =>
    compared.flatMap((turn) => replies(turn[side])).reduce((sum, message) => sum + textOf(message).length, 0);
  // Cost and latency are set side by side only where both releases did the whole conversation.
  const whole = turns.length > 0 && compared.length === turns.length;
  const [baselineCost, candidateCost] = [
    costOf(conversation.usage, prices.baseline),
    sumOfCosts(answers.map(({ usage }) => costOf(usage, prices.candidate))),
  ];

  const figures: Figures = {
    divergences: writes.filter(({ candidate }) => candidate !== undefined).length,
    omitted: writes.filter(({ candidate }) => candidate === undefined).length,
    turns: compared.length,
    judged: compared.filter(({ consistent }) => consistent !== undefined).length,
    consistent: compared.filter(({ consistent }) => consistent).length,
    baselineLength: length('baseline'),
    candidateLength: length('candidate'),
    ...(whole && baselineCost !== null && { baselineCost }),
    ...(whole && candidateCost !== null && { candidateCost }),
    ...(whole && conversation.latencyMs !== undefined && { baselineLatency: conversation.latencyMs / turns.length }),
    ...(whole && { candidateLatency: answers.reduce((sum, { latencyMs }) => sum + latencyMs, 0) / turns.length }),
  };
  for (const { skipped } of turns)
    if (skipped) figures[`skipped:${skipped}`] = (figures[`skipped:${skipped}`] ?? 0) + 1;
  return figures;
}

type BothSides = Record<Arm, number | null>;

/** What a shadow measured besides who won. None of it decides the verdict. */
export interface ShadowFigures {
  /** Writes that the candidate asked for and the baseline did not make. None of them ran. */
  divergences: number;
  /** Writes that the baseline made and the candidate left out. */
  omittedWrites: number;
  /** The share of judged turns on which both orders agreed. */
  orderConsistency: number | null;
  /** Characters in an answer. */
  length: BothSides;
  /** For a conversation. */
  costUsd: BothSides;
  /** For a turn. */
  latencyMs: BothSides;
  skippedTurns: Record<string, number>;
}

export function shadowFigures(totals: Totals): ShadowFigures {
  const sum = (name: string): number => totals[name]?.sum ?? 0;
  const ratio = (name: string, of = totals[name]?.count): number | null => (of ? sum(name) / of : null);
  const both = (name: string, of?: number): BothSides => ({
    baseline: ratio(`baseline${name}`, of),
    candidate: ratio(`candidate${name}`, of),
  });
  const skipped = Object.keys(totals).filter((name) => name.startsWith('skipped:'));
  return {
    divergences: sum('divergences'),
    omittedWrites: sum('omitted'),
    orderConsistency: ratio('consistent', sum('judged')),
    length: both('Length', sum('turns')),
    costUsd: both('Cost'),
    latencyMs: both('Latency'),
    skippedTurns: Object.fromEntries(skipped.map((name) => [name.slice('skipped:'.length), sum(name)])),
  };
}
