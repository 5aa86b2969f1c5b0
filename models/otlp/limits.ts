import { InputError } from '../errors.ts';

/** Of a request, after decompression. */
export const MAX_BYTES = 64 * 2 ** 20;
/** A field can take two bytes to send and a hundred to hold, so the size alone does not bound memory. */
export const MAX_FIELDS = 2_000_000;
export const MAX_RECORDS = 20_000;
/** For one conversation in one request, since merging a call reads all that came before it. */
export const MAX_CALLS = 2000;
export const MAX_DEPTH = 128;

export class TooLarge extends InputError {
  constructor(limit: string) {
    super(`The request holds more than ${limit}. Send smaller batches.`);
  }
}

export function fieldCounter(): () => void {
  let fields = 0;
  return () => {
    if (++fields > MAX_FIELDS) throw new TooLarge(`${MAX_FIELDS} fields`);
  };
}

/** Measures JSON before it is parsed, since parsing cannot be stopped. */
export function checkJson(text: string): void {
  const count = fieldCounter();
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') quoted = !quoted;
    else if (quoted) at += Number(char === '\\');
    else if (char === ',') count();
    else if (char === '}' || char === ']') depth--;
    else if (char === '{' || char === '[') {
      count();
      if (++depth > MAX_DEPTH) throw new InputError(`JSON is nested more than ${MAX_DEPTH} levels deep.`);
    }
  }
}
