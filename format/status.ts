/** How a status should look. The dashboard maps it to a CSS class, and the terminal to a colour. */
export type Tone = 'good' | 'bad' | 'warn' | 'info' | 'plain';

const TONES: Record<string, Tone> = {
  pass: 'good',
  accepted: 'good',
  switched: 'good',
  win: 'good',
  fail: 'bad',
  loss: 'bad',
  refused: 'bad',
  rejected: 'bad',
  rolled_back: 'bad',
  inconclusive: 'warn',
  blocked: 'warn',
  unscored: 'warn',
  awaiting_approval: 'info',
  running: 'info',
};

/** The tone of a verdict, a rollout's state or an outcome. */
export function toneOf(status: string): Tone {
  return TONES[status] ?? 'plain';
}

/** Turns an identifier such as "thumbs_down" into "thumbs down". */
export function humanize(identifier: string): string {
  return identifier.replaceAll('_', ' ');
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Turns an identifier such as "awaiting_approval" into "Awaiting approval". */
export function sentenceCase(identifier: string): string {
  return capitalize(humanize(identifier));
}
