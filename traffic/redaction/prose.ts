import { type PatternRule, PLACEHOLDER } from './kinds.ts';

export type Mask = (kind: string, value: string) => string;

const PLACEHOLDERS = new RegExp(PLACEHOLDER, 'g');
const MAX_ROUNDS = 8;
/** Matches text that is too short for any built-in rule, as most JSON keys and values are. */
const ONE_WORD = /^(?:\w{0,8}|[A-Za-z_]{0,18})$/;

/** This is longer than any match of a `local` rule, including the context that it looks at on either side. */
const REACH = 200;

interface Stretch {
  from: number;
  to: number;
}

/**
 * A value to replace or, with no kind, one to keep, such as a placeholder. Rules record only positions, so a long text
 * is copied once.
 */
interface Found extends Stretch {
  kind?: string;
}

/**
 * Redacts free text. It repeats until nothing changes, since a placeholder makes new word boundaries where another
 * match can begin.
 */
export function redactProse(text: string, rules: PatternRule[], mask: Mask): string {
  const builtIn = !rules.some(({ own }) => own);
  if (builtIn && ONE_WORD.test(text)) return text;
  let settled = text;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const found = findAll(rules, settled);
    if (!found.some(isNew)) return settled;
    const pieces = piecesAround(found, settled);
    const placeholders = found.map(({ from, to, kind }) =>
      kind ? mask(kind, settled.slice(from, to)) : settled.slice(from, to),
    );
    settled = pieces.map((piece, at) => piece + (placeholders[at] ?? '')).join('');
    // Only text near a placeholder has changed, so a long text is checked again only there.
    const edges = builtIn && settled.length > 4 * REACH ? edgesOf(pieces) : undefined;
    if (edges?.every((edge) => !findAll(rules, edge).some(isNew))) return settled;
  }
  // Replace the whole text. More rounds would take quadratic time, and stopping here could leak personal data.
  return mask('text', text);
}

const isNew = ({ kind }: Found): boolean => kind !== undefined;

function piecesAround(found: Found[], text: string): string[] {
  return [...found.map(({ from }, at) => text.slice(found[at - 1]?.to ?? 0, from)), text.slice(found.at(-1)?.to ?? 0)];
}

function edgesOf(pieces: string[]): string[] {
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

/** Finds the nearest space in one direction, so that a cut never falls inside a value. */
function wordEdge(text: string, from: number, direction: 1 | -1): number {
  const at = direction === 1 ? text.indexOf(' ', from) : text.lastIndexOf(' ', from);
  return at >= 0 ? at : direction === 1 ? text.length : 0;
}

/** Returns the matches in text order. Each rule searches only the text that earlier rules did not match. */
function findAll(rules: PatternRule[], text: string): Found[] {
  let found = text.includes('[') ? matches({ pattern: PLACEHOLDERS }, text, 0) : [];
  for (let at = 0; at < rules.length; at++) {
    const rule = rules[at] as PatternRule;
    // Searching for a hint is most of the cost on a long text, so adjacent rules with the same hint share one search.
    if (rule.hint && rule.hint === rules[at - 1]?.hint) continue;
    found = between(found, text, 0, (piece, offset) =>
      rule.hint ? hinted(rules, rule, rule.hint, piece, offset) : matches(rule, piece, offset),
    );
  }
  return found;
}

const NONE: Found[] = [];

/** Adds what `find` matches in each gap between the existing matches. `offset` is where `text` begins. */
function between(
  found: Found[],
  text: string,
  offset: number,
  find: (gap: string, offset: number) => Found[],
): Found[] {
  if (found.length === 0) return find(text, offset);
  const all: Found[] = [];
  for (let at = 0, from = offset; at <= found.length; at++) {
    const next = found[at];
    for (const one of find(text.slice(from - offset, next && next.from - offset), from)) all.push(one);
    if (next) {
      all.push(next);
      from = next.to;
    }
  }
  return all;
}

function hinted(rules: PatternRule[], { local }: PatternRule, hint: RegExp, text: string, offset: number): Found[] {
  const near = local && text.length > 4 * REACH;
  if (!near && !hint.test(text)) return NONE;
  const sharing = rules.filter((rule) => rule.hint === hint);
  const findIn = ({ from, to }: Stretch): Found[] =>
    sharing.reduce(
      (found, rule) => between(found, text.slice(from, to), offset + from, (gap, at) => matches(rule, gap, at)),
      NONE,
    );
  return near ? stretchesNear(hint, text).flatMap(findIn) : findIn({ from: 0, to: text.length });
}

/** Caches each hint with the g flag, since compiling a pattern costs more than searching a short text. */
const globalHints = new Map<RegExp, RegExp>();

function stretchesNear(hint: RegExp, text: string): Stretch[] {
  const stretches: Stretch[] = [];
  const each = globalHints.get(hint) ?? new RegExp(hint, `${hint.flags}g`);
  globalHints.set(hint, each);
  each.lastIndex = 0;
  for (let match = each.exec(text); match; match = each.exec(text)) {
    const { index } = match;
    const open = stretches.at(-1);
    if (open && Math.min(index + REACH, text.length) <= open.to) continue;
    const [from, to] = [wordEdge(text, index - REACH, -1), wordEdge(text, index + REACH, 1)];
    if (open && from <= open.to) open.to = to;
    else stretches.push({ from, to });
  }
  return stretches;
}

function matches(
  { kind, pattern, labelled, accepts, spares }: Partial<PatternRule> & Pick<PatternRule, 'pattern'>,
  text: string,
  offset: number,
): Found[] {
  const found: Found[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const from = match.index + (labelled ? (match[1]?.length ?? 0) : 0);
    const to = pattern.lastIndex;
    // Step past an empty match, or it would repeat for ever. With the u flag the step must cover a whole code point.
    if (match[0] === '') pattern.lastIndex += (text.codePointAt(to) ?? 0) > 0xffff ? 2 : 1;
    const value = text.slice(from, to);
    if (value && (accepts?.(value) ?? true))
      found.push({ from: offset + from, to: offset + to, kind: spares?.(value) ? undefined : kind });
  }
  return found;
}
