/** A count with its noun, as in "1 run" or "3 runs". */
export function pluralize(number: number, noun: string, plural = `${noun}s`): string {
  return `${number} ${number === 1 ? noun : plural}`;
}

/** Formats a share between 0 and 1, so 0.125 becomes "12.5%". */
export function formatPercent(share: number, digits = 1): string {
  return `${(100 * share).toFixed(digits)}%`;
}

/** As in "a, b and c". */
export function formatList(items: string[]): string {
  return new Intl.ListFormat('en-GB').format(items);
}
