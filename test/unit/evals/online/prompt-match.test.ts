import { expect, test } from 'vitest';
import { binomial } from '../../../../bench/online-trend.ts';
import { type MatchStats, NO_MATCH_STATS, promptMatchCondition } from '../../../../evals/online/prompt-match-alert.ts';
import { seeded } from '../../../../examples/simulator/random.ts';

/** So many conversations, in `matched` of which a share of the calls is recognised, and in the rest none. */
const of = (matched: number, conversations: number, share = 1): MatchStats => ({
  conversations,
  sum: matched * share,
  squares: matched * share ** 2,
});

function holds(
  recent: MatchStats,
  usual: MatchStats,
  { open = false, sameHour = NO_MATCH_STATS, uncompared = 0 } = {},
) {
  return promptMatchCondition({ recent, usual, sameHour, uncompared }, open, '2027-01-02')[0]?.holds;
}

test.for([
  ['every call is lost', of(0, 30), of(1000, 1000), {}, true],
  ['an app with side calls loses its prompt', of(0, 30), of(1000, 1000, 1 / 3), {}, true],
  ['one agent of three is lost', of(200, 300), of(990, 1000), {}, true],
  ['an app with side calls is steady', of(300, 300, 1 / 3), of(1000, 1000, 1 / 3), {}, undefined],
  ['the fall is sure but small', of(270, 300), of(1000, 1000), {}, undefined],
  ['traffic is thin', of(0, 29), of(1000, 1000), {}, undefined],
  ['there is little to compare with', of(0, 300), of(49, 49), {}, undefined],
  ['this hour is low every day', of(30, 300), of(950, 1000), { sameHour: of(5, 50) }, undefined],
  ['it is open, and partly back', of(255, 300), of(1000, 1000), { open: true }, true],
  ['it is open, and back', of(297, 300), of(1000, 1000), { open: true }, false],
  ['it is open, and traffic is thin', of(5, 5), of(1000, 1000), { open: true }, undefined],
  ['it is open, and the suite has no prompt now', NO_MATCH_STATS, of(99, 99), { open: true, uncompared: 30 }, false],
] as const)('when %s', ([, recent, usual, rest, expected]) => {
  expect(holds(recent, usual, rest)).toBe(expected);
});

test.for([0.3, 0.6, 0.9, 0.97])('chance does not open it in a year of hours at a share of %d', (share) => {
  const random = seeded(`hours ${share}`);
  const hours = Array.from({ length: 8760 }, () => holds(of(binomial(random, 30, share), 30), of(5000 * share, 5000)));
  expect(hours.filter(Boolean)).toEqual([]);
});
