import { randomUUID } from 'node:crypto';
import { JSON_NUMBER, replaceBetweenStrings } from '../util/json.ts';

// JSON.parse rounds a whole number above 2^53, such as a `seed`, and Node 20 has no JSON.rawJSON. So such a number
// crosses the gateway as a string with a mark that no app can know.
const MARK = `~${randomUUID()}`;
const MARKED = new RegExp(String.raw`"${MARK}(-?\d+)"`, 'g');

export function markLongNumbers(json: string): string {
  return replaceBetweenStrings(json, (between) =>
    between.replace(JSON_NUMBER, (number) => (/^-?\d{16,}$/.test(number) ? `"${MARK}${number}"` : number)),
  );
}

export function restoreLongNumbers(json: string): string {
  return json.includes(MARK) ? json.replace(MARKED, '$1') : json;
}
