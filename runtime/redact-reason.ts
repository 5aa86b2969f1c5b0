import type { Database } from '../store/database.ts';
import { redactionKey } from '../store/routes/serving.ts';
import { loadDeployedReleases } from '../store/suites/suites.ts';
import { RedactionError, Redactor } from '../traffic/redaction/redactor.ts';
import type { RedactionRules } from '../traffic/redaction/rules.ts';

/**
 * Redacts a person's reason, which may quote a customer and stays in the audit log for good. The API and the worker
 * both use it.
 */
export async function redactReason(db: Database, suite: string, reason?: string): Promise<string | undefined> {
  return reason && redactReasonWithRules(db, (await loadDeployedReleases(db, suite)).config.traffic.redact, reason);
}

export async function redactReasonWithRules(db: Database, rules: RedactionRules, reason: string): Promise<string> {
  const redactor = new Redactor(await redactionKey(db), rules);
  try {
    return redactor.text(reason);
  } catch (error) {
    // A slow pattern must not stop a rollback.
    if (error instanceof RedactionError) return 'The reason could not be redacted, so it was not kept.';
    throw error;
  }
}
