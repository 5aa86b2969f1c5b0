// Figures as people read them. It imports nothing, so that the dashboard can use it too.

export function pluralize(number: number, noun: string, plural = `${noun}s`): string {
  return `${number} ${number === 1 ? noun : plural}`;
}

/** From a share of 1. */
export function formatPercent(share: number, digits = 1): string {
  return `${(100 * share).toFixed(digits)}%`;
}

export function formatList(items: string[]): string {
  return new Intl.ListFormat('en-GB').format(items);
}
