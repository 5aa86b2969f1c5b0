import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';

/** Raise it when the form of what is stored changes. Every ledger then starts afresh. */
export const LEDGER_FORMAT = 1;

/**
 * Raise it when replies are read or graded differently. Answers and grades are then paid for again, and those of an
 * earlier reading stay in the ledger, behind the verdicts that they gave.
 */
export const READING = 2;
/** The reading of version 0.1.0, which took reasoning for part of the answer, and an unknown ending for a normal one. */
export const FIRST_READING = 1;

export function keyForReading(key: string, reading = READING): string {
  return reading === FIRST_READING ? key : `r${reading}.${key}`;
}

/**
 * Stores answers and grades that have been paid for. `scope` names the model that did the work, and `key` covers
 * everything else that the work depends on.
 */
export interface Ledger {
  get: <T>(scope: string, key: string) => T | undefined | Promise<T | undefined>;
  /**
   * Never overwrites. Returns the value that is now stored under the key, which is the earlier one if there was one.
   */
  put: <T>(scope: string, key: string, value: T) => T | Promise<T>;
}

export const NO_LEDGER: Ledger = { get: () => undefined, put: (_scope, _key, value) => value };

/**
 * Returns the ledger's value, or else does the work and stores it. Unscored work is not stored, so it can be retried.
 */
export async function throughLedger<T extends object>(
  ledger: Ledger,
  scope: string,
  key: string,
  work: () => Unscored | Promise<T | Unscored>,
): Promise<T | Unscored> {
  const stored = await ledger.get<T>(scope, key);
  if (stored) return stored;
  const value = await work();
  return isUnscored(value) ? value : ledger.put(scope, key, value);
}
