import { MAX_MESSAGES } from '../../providers/message.ts';
import { InputError } from '../../util/errors.ts';
import { MAX_JSON_DEPTH, MAX_JSON_VALUES, measureJson, TOO_DEEP } from '../../util/json.ts';

/** The limits for one request. Its size is measured after decompression. */
export const MAX_EXPORT_BYTES = 64 * 2 ** 20;
export const MAX_RECORDS = 20_000;
/**
 * The limits on a trace's spans and on a span's events. The whole stored trace is read again whenever more of it
 * arrives.
 */
export const MAX_SPANS = 10_000;
export const MAX_EVENTS = MAX_MESSAGES;
/** The limit on values in all of a request's JSON-string attributes. Real data takes about 16 bytes for each. */
const MAX_INNER_VALUES = 2 * MAX_JSON_VALUES;

export class ExportTooLargeError extends InputError {
  constructor(limit: string) {
    super(`The request holds more than ${limit}. Send smaller batches.`);
  }
}

export function checkJson(text: string): void {
  const { depth, values } = measureJson(text);
  if (depth > MAX_JSON_DEPTH) throw new InputError(`JSON ${TOO_DEEP}.`);
  if (values > MAX_JSON_VALUES) throw new ExportTooLargeError(`${MAX_JSON_VALUES} fields`);
}

/** Checks the attributes' total, since each is parsed separately but all the results are in memory together. */
export function checkInnerJson(attributes: unknown[]): void {
  let values = 0;
  for (const text of attributes)
    if (typeof text === 'string' && /^\s*[[{]/.test(text)) values += measureJson(text).values;
  if (values > MAX_INNER_VALUES) throw new ExportTooLargeError(`${MAX_INNER_VALUES} JSON values in its attributes`);
}
