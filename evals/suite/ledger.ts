import { isUnscored, type Unscored } from '../../providers/calls/retrying-client.ts';

/** Raise it when what is stored, how it is keyed or how it is graded changes. Every ledger then starts afresh. */
export const LEDGER_FORMAT = 1;

/** Work that has been paid for. `scope` names whose work it is, and `key` covers all else that it depends on. */
export interface Ledger {
  get: <T>(scope: string, key: string) => T | undefined | Promise<T | undefined>;
  /** Returns what stands under the key, which is an earlier value if there was one. */
  put: <T>(scope: string, key: string, value: T) => T | Promise<T>;
}

export const NO_LEDGER: Ledger = { get: () => undefined, put: (_scope, _key, value) => value };

/** Does the work unless the ledger has it. Unscored work is not kept, so it can be filled in later. */
export async function throughLedger<T extends object>(
  ledger: Ledger,
  scope: string,
  key: string,
  work: () => Unscored | Promise<T | Unscored>,
): Promise<T | Unscored> {
  const kept = await ledger.get<T>(scope, key);
  if (kept) return kept;
  const value = await work();
  return isUnscored(value) ? value : ledger.put(scope, key, value);
}
