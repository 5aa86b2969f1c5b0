import { PLACEHOLDER, type Rule } from './kinds.ts';

export type Mask = (kind: string, value: string) => string;

const PLACEHOLDERS = new RegExp(`(${PLACEHOLDER})`);
const MAX_ROUNDS = 8;
/** Too short for any built-in rule, as most keys and values in JSON are. */
const ONE_WORD = /^(?:\w{0,8}|[A-Za-z_]{0,18})$/;

/** A placeholder gives its neighbours a new edge, where another match can begin, so this repeats until none does. */
export function redactProse(text: string, rules: Rule[], mask: Mask): string {
  if (ONE_WORD.test(text) && !rules.some(({ own }) => own)) return text;
  let settled = text;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    let next = settled;
    let failed: RegExp | undefined;
    for (const rule of rules) {
      if (!rule.hint || (rule.hint !== failed && rule.hint.test(next))) next = apply(rule, next, mask);
      else failed = rule.hint;
    }
    if (next === settled) return settled;
    settled = next;
  }
  // To go on would take quadratic time, and to stop would leak.
  return mask('text', text);
}

function apply({ kind, pattern, labelled, accepts }: Rule, text: string, mask: Mask): string {
  const replace = (piece: string): string =>
    piece.search(pattern) < 0
      ? piece
      : piece.replace(pattern, (match, group: string) => {
          const label = labelled ? group : '';
          const value = match.slice(label.length);
          return value && (accepts?.(value) ?? true) ? label + mask(kind, value) : match;
        });
  if (!text.includes('[')) return replace(text);
  return text
    .split(PLACEHOLDERS)
    .map((piece, at) => (at % 2 ? piece : replace(piece)))
    .join('');
}
