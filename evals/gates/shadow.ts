import type { SuiteConfig } from '../config.ts';
import { NO_CATEGORY } from '../online.ts';
import type { Skip } from '../replay.ts';
import { signTest } from '../statistics/sign-test.ts';
import { type Finding, type Gate, gateOf, type Objection } from './gate.ts';
import { byCategory, type Tally, total } from './tally.ts';

/** The chance of failing a candidate that is as good as the baseline, shared among the categories. */
const FALSE_FAILURES = { losses: 0.04, faults: 0.01 };

export interface Pairs {
  wins: number;
  ties: number;
  losses: number;
  unscored: number;
  /** Conversations that only one release failed to answer. */
  faults: { baseline: number; candidate: number };
}

export type ShadowGate = Gate<Pairs> & { conversations: number; divergences: number; skipped: Record<Skip, number> };

/** `earlier` holds the findings of the step's last verdict: more traffic cannot undo a failure. */
export function shadowGate(tallies: Tally[], config: SuiteConfig, earlier: Finding[] = []): ShadowGate {
  const groups = byCategory(tallies, config.categories);
  const { wins, ties, losses } = pairsOf(tallies);
  const conversations = wins + ties + losses;
  const needed = config.rollout.shadow.min_conversations;
  const tooFew = `Only ${conversations} conversations were compared, and the shadow needs ${needed}.`;
  const gate = gateOf<Pairs>(
    config.gate,
    groups.map(([name, own]) => {
      const pairs = pairsOf(own);
      const failed = earlier.find(({ category, verdict }) => category === name && verdict === 'fail');
      return [name, pairs, failed ?? objectionTo(pairs, groups.length, name !== NO_CATEGORY)];
    }),
    conversations < needed ? [{ verdict: 'inconclusive', cause: 'thin', message: tooFew }] : [],
  );
  return {
    ...gate,
    conversations,
    divergences: tallies.reduce((sum, { divergences }) => sum + divergences, 0),
    skipped: {
      no_answer: total(tallies, 'no_answer'),
      media: total(tallies, 'media'),
      unrecorded_read: total(tallies, 'unrecorded_read'),
      no_judge: total(tallies, 'no_judge'),
    },
  };
}

function pairsOf(tallies: Tally[]): Pairs {
  const faults = (arm: string): number => total(tallies.filter(({ faulted }) => faulted === arm));
  return {
    wins: total(tallies, 'win'),
    ties: total(tallies, 'tie'),
    losses: total(tallies, 'loss'),
    unscored: total(tallies, 'unscored'),
    faults: { baseline: faults('baseline'), candidate: faults('candidate') },
  };
}

function objectionTo(
  { wins, ties, losses, unscored, faults }: Pairs,
  categories: number,
  required: boolean,
): Objection | undefined {
  const loses = (won: number, lost: number): boolean => signTest(won, lost) < FALSE_FAILURES.losses / categories;
  const breaks = (was: number, is: number): boolean => signTest(was, is) < FALSE_FAILURES.faults / categories;
  const compared = wins + ties + losses;

  if (breaks(faults.baseline + unscored, faults.candidate)) {
    const message = `gave no usable answer in ${faults.candidate} conversations, against the baseline's ${faults.baseline}`;
    return { verdict: 'fail', cause: 'worse', message };
  }
  if (loses(wins + unscored, losses)) {
    return {
      verdict: 'fail',
      cause: 'worse',
      message: `lost ${losses} conversations and won ${wins}, too lopsided to be chance`,
    };
  }
  if (loses(wins, losses + unscored) || breaks(faults.baseline, faults.candidate + unscored)) {
    return {
      verdict: 'inconclusive',
      cause: 'broken',
      message: `${unscored} unscored conversations could decide it either way`,
    };
  }
  if (required && !loses(0, compared)) {
    return { verdict: 'inconclusive', cause: 'thin', message: `${compared} conversations are too few to show a drop` };
  }
  return undefined;
}
