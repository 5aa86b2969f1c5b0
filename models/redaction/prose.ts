import { PLACEHOLDER, type Rule } from './kinds.ts';

export type Mask = (kind: string, value: string) => string;

const PLACEHOLDERS = new RegExp(`(${PLACEHOLDER})`);
const MAX_ROUNDS = 8;
/** Too short for any built-in rule, as most keys and values in JSON are. */
const ONE_WORD = /^(?:\w{0,8}|[A-Za-z_]{0,18})$/;

/** More than any match of a `local` rule, with all that it looks at on either side. */
const REACH = 200;

/** A placeholder gives its neighbours a new edge, where another match can begin, so this repeats until none does. */
export function redactProse(text: string, rules: Rule[], mask: Mask): string {
  const builtIn = !rules.some(({ own }) => own);
  if (builtIn && ONE_WORD.test(text)) return text;
  let settled = text;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const next = applyAll(rules, settled, mask);
    if (next === settled) return settled;
    // Far from a placeholder nothing has changed, so a long text need not be read again.
    const edges = builtIn && next.length > 4 * REACH ? edgesOf(next) : undefined;
    if (edges?.every((edge) => applyAll(rules, edge, mask) === edge)) return next;
    settled = next;
  }
  // To go on would take quadratic time, and to stop would leak.
  return mask('text', text);
}

function edgesOf(text: string): string[] {
  const pieces = text.split(PLACEHOLDERS).filter((_, at) => at % 2 === 0);
  return pieces.flatMap((piece, at) => {
    const [head, tail] = [
      piece.slice(0, wordEdge(piece, REACH, 1)),
      piece.slice(wordEdge(piece, piece.length - REACH, -1)),
    ];
    return head.length + tail.length >= piece.length
      ? piece
      : [...(at > 0 ? [head] : []), ...(at < pieces.length - 1 ? [tail] : [])];
  });
}

/** The nearest space in one direction, so that a cut never falls inside a value. */
function wordEdge(text: string, from: number, direction: 1 | -1): number {
  const at = direction === 1 ? text.indexOf(' ', from) : text.lastIndexOf(' ', from);
  return at >= 0 ? at : direction === 1 ? text.length : 0;
}

function applyAll(rules: Rule[], text: string, mask: Mask): string {
  let next = text;
  let failed: RegExp | undefined;
  for (const rule of rules) {
    const { hint, local } = rule;
    if (hint && (hint === failed || !hint.test(next))) failed = hint;
    else next = hint && local && next.length > 4 * REACH ? applyNear(rule, hint, next, mask) : apply(rule, next, mask);
  }
  return next;
}

/** Reads only the stretches around the hint's matches. */
function applyNear(rule: Rule, hint: RegExp, text: string, mask: Mask): string {
  const stretches: { from: number; to: number }[] = [];
  for (const { index } of text.matchAll(new RegExp(hint, `${hint.flags}g`))) {
    const open = stretches.at(-1);
    if (open && index + REACH <= open.to) continue;
    const [from, to] = [wordEdge(text, index - REACH, -1), wordEdge(text, index + REACH, 1)];
    if (open && from <= open.to) open.to = to;
    else stretches.push({ from, to });
  }
  const parts = stretches.map(
    ({ from, to }, at) => text.slice(stretches[at - 1]?.to ?? 0, from) + apply(rule, text.slice(from, to), mask),
  );
  return parts.join('') + text.slice(stretches.at(-1)?.to ?? 0);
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
