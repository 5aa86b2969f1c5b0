import { groupBy } from '../gates/gate.ts';
import { type Tally, total } from '../gates/tally.ts';
import { signTest } from '../statistics/sign-test.ts';

// A replay can be at fault itself: it is redacted, and holds another provider's ids. So the baseline is replayed too, in
// an order that is fixed by lot before anything is judged. Only how far down that order it goes depends on the results.

/** In every category, whatever the candidate's results. */
const ALWAYS = 20;
const LOPSIDED = 0.05;
/** If the replay caused the candidate's losses, the control is large enough to show them at this many standard errors. */
const Z = 3;

export interface ControlPairs {
  wins: number;
  ties: number;
  losses: number;
}

export interface ControlState extends ControlPairs {
  /** How many of the category's conversations should have a control replay, and whether that many have one. */
  wanted: number;
  complete: boolean;
  /** The candidate is compared with the baseline's replay, or must be from now on. */
  againstReplay: boolean;
}

function leans(tallies: Tally[]): boolean {
  const faults = (arm: string): number => total(tallies.filter(({ faulted }) => faulted === arm));
  const sides = (outcome: string): number => total(tallies.filter(({ side }) => side === outcome));
  return [
    signTest(total(tallies, 'win'), total(tallies, 'loss')),
    signTest(faults('baseline'), faults('candidate')),
    signTest(sides('win'), sides('loss')),
  ].some((chance) => chance < LOPSIDED);
}

/** By category. */
export function controlStates(tallies: Tally[]): Map<string, ControlState> {
  const scored = tallies.filter(
    ({ category, outcome, againstReplay }) => category && (outcome !== 'unscored' || againstReplay),
  );
  const leaning = leans(scored);
  const categories = [...groupBy(scored, ({ category }) => category ?? '')].map(
    ([name, own]): [string, ControlState] => {
      const count = (test: (tally: Tally) => boolean): number => total(own.filter(test));
      const [wins, ties, losses] = ['win', 'tie', 'loss'].map((outcome) =>
        count(({ control }) => control === outcome),
      ) as [number, number, number];
      const lost = count(({ outcome, side }) => outcome === 'loss' || side === 'loss');
      const won = count(
        ({ outcome, side }) => outcome !== 'loss' && side !== 'loss' && (outcome === 'win' || side === 'win'),
      );
      const suspect = leans(own) || (leaning && lost > won);

      const size = total(own);
      const needed = suspect ? Math.ceil((Z ** 2 * size * (lost + won)) / Math.max(1, lost - won) ** 2) : 0;
      const wanted = Math.min(size, Math.max(ALWAYS, needed));
      const switched = own.some((tally) => tally.againstReplay);
      const differs = Math.min(signTest(wins, losses), signTest(losses, wins)) < LOPSIDED;
      const againstReplay = switched || differs || (suspect && losses > wins);
      const complete = againstReplay || count(({ control }) => control !== null) >= wanted;
      return [name, { wins, ties, losses, wanted, complete, againstReplay }];
    },
  );
  return new Map(categories);
}

/** What the approver should know of the control. */
export function controlNotes(states: Map<string, ControlState>): string[] {
  return [...states].flatMap(([name, { wins, ties, losses, againstReplay }]) =>
    againstReplay
      ? `${name}: replayed, the baseline lost to its own recording in ${losses} of ${wins + ties + losses} conversations and won ${wins}, so the candidate was compared with the baseline's replay. Redaction is the usual cause: see traffic.redact.keep.`
      : [],
  );
}
