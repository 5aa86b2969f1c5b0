/** JSON.stringify, zod and our own traversals all recurse, and the stack overflows at a few thousand levels. */
export const MAX_JSON_DEPTH = 128;
/** A value can take two bytes to send and a hundred in memory, so a limit on size alone does not bound memory. */
export const MAX_JSON_VALUES = 2_000_000;

/**
 * A large text may hold one value for each this many characters, even above the limit. Real data is less dense than
 * that.
 */
const CHARACTERS_PER_VALUE = 16;

export const TOO_DEEP = `is nested more than ${MAX_JSON_DEPTH} levels deep`;

/** Integers with fewer digits than this are all below 2^53. */
const LONG_DIGITS = 16;
const [QUOTE, BACKSLASH, COMMA, POINT, ZERO, NINE] = [0x22, 0x5c, 0x2c, 0x2e, 0x30, 0x39];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

export interface JsonSize {
  characters: number;
  depth: number;
  values: number;
  /** Whether it may hold a whole number that JSON.parse would round. */
  hasLongNumber: boolean;
}

/** Measures JSON before it is parsed, since parsing cannot be interrupted. It skips over strings, so it is cheap. */
export function measureJson(text: string): JsonSize {
  let [depth, open, values, digits, hasLongNumber] = [0, 0, 0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= ZERO && code <= NINE) {
      if (++digits === LONG_DIGITS) hasLongNumber ||= text.charCodeAt(at - LONG_DIGITS) !== POINT;
      continue;
    }
    digits = 0;
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === COMMA) values++;
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) open--;
    else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      values++;
      depth = Math.max(depth, ++open);
    }
  }
  return { characters: text.length, depth, values, hasLongNumber };
}

/** Finds the end of the string that opens at `from`, or returns the text's length. A regex would overflow the stack. */
function closingQuote(text: string, from: number): number {
  for (let at = text.indexOf('"', from + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** Describes the limit that is exceeded, as a phrase that follows a subject such as "The body". */
export function exceededLimit(
  { characters, depth, values }: JsonSize,
  maxValues = Math.max(MAX_JSON_VALUES, Math.floor(characters / CHARACTERS_PER_VALUE)),
): string | undefined {
  if (depth > MAX_JSON_DEPTH) return TOO_DEEP;
  return values > maxValues ? `holds more than ${maxValues.toLocaleString('en')} values` : undefined;
}

/**
 * Like `exceededLimit`, for a text that has not been measured. A short text is skipped, since it cannot exceed either
 * limit.
 */
export function exceededJsonLimit(text: string): string | undefined {
  return text.length > 2 * MAX_JSON_DEPTH ? exceededLimit(measureJson(text)) : undefined;
}

/** Returns undefined when the text is not JSON, or is too deep or too large to parse safely. */
export function parseJson(text: string): unknown {
  if (exceededJsonLimit(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Applies `change` to the text between JSON strings, and `changeString`, if given, to the strings themselves. */
export function replaceBetweenStrings(
  text: string,
  change: (between: string) => string,
  changeString: (token: string) => string = String,
): string {
  const pieces: string[] = [];
  let at = 0;
  for (let start = text.indexOf('"'); start >= 0; start = text.indexOf('"', at)) {
    const end = closingQuote(text, start) + 1;
    pieces.push(change(text.slice(at, start)), changeString(text.slice(start, end)));
    at = end;
  }
  return pieces.join('') + change(text.slice(at));
}

export const JSON_NUMBER = /-?\d[\d.eE+-]*/g;
