import { type PatternRule, PLACEHOLDER } from './kinds.ts';

export type Mask = (kind: string, value: string) => string;

const PLACEHOLDERS = new RegExp(PLACEHOLDER, 'g');
const MAX_ROUNDS = 8;
/** Matches text that is too short for any built-in rule, as most JSON keys and values are. */
const ONE_WORD = /^(?:\w{0,8}|[A-Za-z_]{0,18})$/;

/** This is longer than any match of a `local` rule, including the context that it looks at on either side. */
const MAX_MATCH_CHARS = 200;

interface MatchRange {
  from: number;
  to: number;
}

/**
 * A value to replace or, with no kind, one to keep, such as a placeholder. Rules record only positions, so a long text
 * is copied once.
 */
interface Match extends MatchRange {
  kind?: string;
}

/**
 * Redacts free text. It repeats until nothing changes, since a placeholder makes new word boundaries where another
 * match can begin.
 */
export function redactProse(text: string, rules: PatternRule[], mask: Mask): string {
  const builtIn = !rules.some(({ own }) => own);
  if (builtIn && ONE_WORD.test(text)) return text;
  let redacted = text;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const found = findAll(rules, redacted);
    if (!found.some(isNew)) return redacted;
    const pieces = piecesAround(found, redacted);
    const placeholders = found.map(({ from, to, kind }) =>
      kind ? mask(kind, redacted.slice(from, to)) : redacted.slice(from, to),
    );
    redacted = pieces.map((piece, at) => piece + (placeholders[at] ?? '')).join('');
    // Only text near a placeholder has changed, so a long text is checked again only there.
    const edges = builtIn && redacted.length > 4 * MAX_MATCH_CHARS ? edgesOf(pieces) : undefined;
    if (edges?.every((edge) => !findAll(rules, edge).some(isNew))) return redacted;
  }
  // Replace the whole text. More rounds would take quadratic time, and stopping here could leak personal data.
  return mask('text', text);
}

const isNew = ({ kind }: Match): boolean => kind !== undefined;

function piecesAround(found: Match[], text: string): string[] {
  return [...found.map(({ from }, at) => text.slice(found[at - 1]?.to ?? 0, from)), text.slice(found.at(-1)?.to ?? 0)];
}

function edgesOf(pieces: string[]): string[] {
  return pieces.flatMap((piece, at) => {
    const [head, tail] = [
      piece.slice(0, wordEdge(piece, MAX_MATCH_CHARS, 1)),
      piece.slice(wordEdge(piece, piece.length - MAX_MATCH_CHARS, -1)),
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
function findAll(rules: PatternRule[], text: string): Match[] {
  let found = text.includes('[') ? matchesOf({ pattern: PLACEHOLDERS }, text, 0) : [];
  for (let at = 0; at < rules.length; at++) {
    const rule = rules[at] as PatternRule;
    // Searching for a hint is most of the cost on a long text, so adjacent rules with the same hint share one search.
    if (rule.hint && rule.hint === rules[at - 1]?.hint) continue;
    found = searchGaps(found, text, 0, (piece, offset) =>
      rule.hint ? matchesWithHint(rules, rule, rule.hint, piece, offset) : matchesOf(rule, piece, offset),
    );
  }
  return found;
}

const NONE: Match[] = [];

/** Adds what `find` matches in each gap between the existing matches. `offset` is where `text` begins. */
function searchGaps(
  found: Match[],
  text: string,
  offset: number,
  find: (gap: string, offset: number) => Match[],
): Match[] {
  if (found.length === 0) return find(text, offset);
  const all: Match[] = [];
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

function matchesWithHint(
  rules: PatternRule[],
  { local }: PatternRule,
  hint: RegExp,
  text: string,
  offset: number,
): Match[] {
  const near = local && text.length > 4 * MAX_MATCH_CHARS;
  if (!near && !hint.test(text)) return NONE;
  const sharing = rules.filter((rule) => rule.hint === hint);
  const findIn = ({ from, to }: MatchRange): Match[] =>
    sharing.reduce(
      (found, rule) => searchGaps(found, text.slice(from, to), offset + from, (gap, at) => matchesOf(rule, gap, at)),
      NONE,
    );
  return near ? rangesNear(hint, text).flatMap(findIn) : findIn({ from: 0, to: text.length });
}

/** Caches each hint with the g flag, since compiling a pattern costs more than searching a short text. */
const globalHints = new Map<RegExp, RegExp>();

function rangesNear(hint: RegExp, text: string): MatchRange[] {
  const ranges: MatchRange[] = [];
  const globalHint = globalHints.get(hint) ?? new RegExp(hint, `${hint.flags}g`);
  globalHints.set(hint, globalHint);
  globalHint.lastIndex = 0;
  for (let match = globalHint.exec(text); match; match = globalHint.exec(text)) {
    const { index } = match;
    const open = ranges.at(-1);
    if (open && Math.min(index + MAX_MATCH_CHARS, text.length) <= open.to) continue;
    const [from, to] = [wordEdge(text, index - MAX_MATCH_CHARS, -1), wordEdge(text, index + MAX_MATCH_CHARS, 1)];
    if (open && from <= open.to) open.to = to;
    else ranges.push({ from, to });
  }
  return ranges;
}

function matchesOf(
  { kind, pattern, labelled, accepts, isPublic }: Partial<PatternRule> & Pick<PatternRule, 'pattern'>,
  text: string,
  offset: number,
): Match[] {
  const found: Match[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const from = match.index + (labelled ? (match[1]?.length ?? 0) : 0);
    const to = pattern.lastIndex;
    // Step past an empty match, or it would repeat for ever. With the u flag the step must cover a whole code point.
    if (match[0] === '') pattern.lastIndex += (text.codePointAt(to) ?? 0) > 0xffff ? 2 : 1;
    const value = text.slice(from, to);
    if (value && (accepts?.(value) ?? true))
      found.push({ from: offset + from, to: offset + to, kind: isPublic?.(value) ? undefined : kind });
  }
  return found;
}
