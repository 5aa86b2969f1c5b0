import { MAX_MESSAGES } from '../../providers/message.ts';
import { InputError } from '../../util/errors.ts';
import { MAX_JSON_DEPTH, MAX_JSON_VALUES, measureJson, TOO_DEEP } from '../../util/json.ts';

/** Of a request, after decompression. */
export const MAX_EXPORT_BYTES = 64 * 2 ** 20;
export const MAX_RECORDS = 20_000;
/** Of a trace and of a span, since all that is held of a trace is read again whenever more of it comes. */
export const MAX_SPANS = 10_000;
export const MAX_EVENTS = MAX_MESSAGES;
/** In all the JSON that a request's attributes hold as text. Real data takes about 16 bytes for each. */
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

/** Each text is parsed on its own, and all that they hold is in memory together. */
export function checkInnerJson(attributes: unknown[]): void {
  let values = 0;
  for (const text of attributes)
    if (typeof text === 'string' && /^\s*[[{]/.test(text)) values += measureJson(text).values;
  if (values > MAX_INNER_VALUES) throw new ExportTooLargeError(`${MAX_INNER_VALUES} JSON values in its attributes`);
}
