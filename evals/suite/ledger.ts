import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';

/** Raise it when what is stored, how it is keyed or how it is graded changes. Every ledger then starts afresh. */
export const LEDGER_FORMAT = 1;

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
