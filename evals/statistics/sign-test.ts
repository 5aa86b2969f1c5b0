import binomialCdf from '@stdlib/stats-base-dists-binomial-cdf';

/** The chance of this many losses or more if wins and losses were equally likely: the exact sign test. */
export function signTest(wins: number, losses: number): number {
  return losses === 0 ? 1 : binomialCdf(wins, wins + losses, 0.5);
}
