import { NO_CATEGORY } from '../online.ts';
import { largestDrop, Z } from '../statistics/intervals.ts';
import { evidenceOfDrop } from '../statistics/sequential.ts';
import { rubricFor, type Suite } from '../suite.ts';
import { atBest, type Counts, floorOf, type Gate, gateOf, groupBy, type Objection } from './gate.ts';
import type { Sides } from './suite.ts';
import { byCategory, type Tally, total } from './tally.ts';

/** The chance of ever stopping a healthy candidate. A must-pass category gets three shares of it to another's one. */
const FALSE_STOPS = 0.05;
const MUST_PASS_SHARES = 3;

/** An early pass is tried at every look, so each try is held to more than the closing one. */
const CONFIDENCE = { early: Z.oneSided99, final: Z.oneSided95 };

export type CanaryGate = Gate<Sides & { largestDrop: number }>;

/** `bar` picks the drop to rule out: `early` while the canary may go on, `final` once its time is up. */
export function canaryGate(
  tallies: Tally[],
  suite: Pick<Suite, 'config' | 'rubrics'>,
  bar: 'early' | 'final',
): CanaryGate {
  const { gate: rules, categories, rollout } = suite.config;
  const groups = byCategory(tallies, categories);
  const sharesOf = (name: string): number => (floorOf(rules, name) === undefined ? 1 : MUST_PASS_SHARES);
  const shares = [...categories, NO_CATEGORY].reduce((sum, name) => sum + sharesOf(name), 0);
  const limit = rollout.canary.rule_out[bar];

  return gateOf(
    rules,
    groups.map(([name, own]) => {
      const { baseline, candidate } = sidesOf(own);
      const drop = largestDrop(atBest(baseline), candidate, CONFIDENCE[bar]);
      const looks = [...groupBy(own, ({ look }) => String(look)).values()].map(sidesOf);
      const threshold = shares / (FALSE_STOPS * sharesOf(name));
      const trips = (view: (look: Sides) => Sides): boolean => evidenceOfDrop(looks.map(view)) >= threshold;

      const objection = (): Objection | undefined => {
        if (trips((look) => ({ ...look, candidate: atBest(look.candidate) }))) {
          const message = `passed ${candidate.passed} of ${candidate.runs} against the baseline's ${baseline.passed} of ${baseline.runs}, too far apart to be chance`;
          return { verdict: 'fail', cause: 'worse', message };
        }
        const unscored = baseline.unscored + candidate.unscored;
        const couldTrip = unscored > 0 && trips((look) => ({ ...look, baseline: atBest(look.baseline) }));
        const couldPass = drop > limit && largestDrop(baseline, atBest(candidate), CONFIDENCE[bar]) <= limit;
        if (couldTrip || couldPass) {
          return {
            verdict: 'inconclusive',
            cause: 'broken',
            message: `${unscored} unscored conversations could decide it either way`,
          };
        }
        if (name === NO_CATEGORY) return undefined;
        if (!rubricFor(suite, name)) {
          return {
            verdict: 'inconclusive',
            cause: 'thin',
            message: 'has no rubric, so its live answers were not judged',
          };
        }
        const message = `${candidate.runs} conversations on the candidate do not rule out a drop of ${limit} points`;
        return drop > limit ? { verdict: 'inconclusive', cause: 'thin', message } : undefined;
      };
      return [name, { baseline, candidate, largestDrop: drop }, objection()];
    }),
  );
}

function sidesOf(tallies: Tally[]): Sides {
  const counts = (side: string): Counts => {
    const own = tallies.filter(({ arm }) => arm === side);
    return { passed: total(own, 'pass'), runs: total(own), unscored: total(own, 'unscored') };
  };
  return { baseline: counts('baseline'), candidate: counts('candidate') };
}
