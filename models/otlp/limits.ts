import { InputError } from '../errors.ts';
import { extentOf, MAX_DEPTH, MAX_VALUES, TOO_DEEP } from '../json.ts';
import { MAX_PARTS } from '../merge.ts';

/** Of a request, after decompression. */
export const MAX_BYTES = 64 * 2 ** 20;
export const MAX_RECORDS = 20_000;
/** For one conversation in one request, since merging a call reads all that came before it. */
export const MAX_CALLS = MAX_PARTS;

export class TooLarge extends InputError {
  constructor(limit: string) {
    super(`The request holds more than ${limit}. Send smaller batches.`);
  }
}

export function fieldCounter(): () => void {
  let fields = 0;
  return () => {
    if (++fields > MAX_VALUES) throw new TooLarge(`${MAX_VALUES} fields`);
  };
}

export function checkJson(text: string): void {
  const { depth, values } = extentOf(text);
  if (depth > MAX_DEPTH) throw new InputError(`JSON ${TOO_DEEP}.`);
  if (values > MAX_VALUES) throw new TooLarge(`${MAX_VALUES} fields`);
}
