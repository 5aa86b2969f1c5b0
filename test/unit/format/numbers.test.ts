import { expect, test } from 'vitest';
import {
  formatChance,
  formatCount,
  formatDollars,
  formatPassRate,
  formatRateRange,
  formatSigned,
  formatSignedAscii,
  orDash,
  spendText,
} from '../../../format/numbers.ts';

test.for([
  [0, '$0.00'],
  [0.000_042, '$0.000042'],
  [0.0042, '$0.0042'],
  [0.01, '$0.01'],
  [12.3, '$12.30'],
] as const)('%d dollars read as %s', ([usd, text]) => {
  expect(formatDollars(usd)).toBe(text);
});

test.for([
  [1.26, '+1.3', '+1.3'],
  [-4, '−4.0', '-4.0'],
  [0, '0.0', '0.0'],
  [-0.04, '0.0', '0.0'],
  [0.04, '0.0', '0.0'],
] as const)('a change of %d reads as %s, and as %s in a terminal', ([change, onPage, inTerminal]) => {
  expect([formatSigned(change), formatSignedAscii(change)]).toEqual([onPage, inTerminal]);
});

test.for([
  [0, 0, '–'],
  [0, 5, '0.0%'],
  [23, 80, '28.8%'],
  [50, 50, '100.0%'],
] as const)('%i passes in %i runs read as %s', ([passed, runs, text]) => {
  expect(formatPassRate({ passed, runs })).toBe(text);
});

test.for([
  [0.949, '94%'],
  [0.9999, '99%'],
  [1, '100%'],
] as const)('a chance of %d is rounded down to %s', ([probability, text]) => {
  expect(formatChance(probability)).toBe(text);
});

test.for([
  [0, '0'],
  [1234.6, '1,235'],
  [null, '–'],
  [undefined, '–'],
] as const)('a count of %s reads as %s', ([count, text]) => {
  expect(orDash(count, formatCount)).toBe(text);
});

test('a range of rates is in percent', () => {
  expect(formatRateRange([0.912, 1])).toBe('91.2 to 100.0');
});

test.for([
  [{ calls: 1, usd: 0.5, unpriced: [] }, '1 call, $0.50'],
  [{ calls: 2, usd: null, unpriced: [] }, '2 calls, cost unknown'],
  [{ calls: 2, usd: null, unpriced: ['a', 'b'] }, '2 calls, cost unknown (config/models.yaml has no price for a or b)'],
])('a spend of %j reads as %s', ([spend, text]) => {
  expect(spendText(spend)).toBe(text);
});
