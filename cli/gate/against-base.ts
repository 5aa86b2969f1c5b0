import { resolve } from 'node:path';
import { changeGate } from '../../evals/ci/change-gate.ts';
import { withFormerIds } from '../../evals/ci/former-ids.ts';
import { brokenFinding, type Finding, gateFromFindings } from '../../evals/gates/gate.ts';
import { listFirstFew } from '../../evals/gates/suite.ts';
import { type Assistant, assistantId, storedOnlyAssistant } from '../../evals/suite/assistant.ts';
import { SuiteComparison } from '../../evals/suite/comparison.ts';
import type { Ledger } from '../../evals/suite/ledger.ts';
import { connectAssistant } from '../../evals/suite/target.ts';
import { changesBetween, withStricterRules } from '../../project/changes/suite-changes.ts';
import {
  escapeLiteralBraces,
  loadSuiteAt,
  matchTriggers,
  recallTarget,
  rememberTarget,
} from '../../project/git/base.ts';
import { Commit } from '../../project/git/commit.ts';
import type { SuiteFile } from '../../project/load/find.ts';
import { loadSuite } from '../../project/load/load.ts';
import { assistantRelease, configuredKeys, type Suite } from '../../project/schema/suite.ts';
import { requirePinned } from '../../project/validate/pins.ts';
import { modelKeyOf, withKey } from '../../providers/keys.ts';
import { makeRelease, type Release } from '../../providers/release.ts';
import { InputError } from '../../util/errors.ts';
import { contentHash } from '../../util/hash.ts';
import type { PreparedGate } from './prepared.ts';
import { ledgerFor, type PaidCommandOptions, runnerFor } from './run-setup.ts';

export interface BaseOptions extends PaidCommandOptions {
  baseTarget?: string;
  reason?: string;
}

/** The working tree against a git revision, on today's golden set. */
export async function prepareAgainstBase(
  file: SuiteFile,
  ref: string,
  options: BaseOptions & { outputs: string[] },
): Promise<PreparedGate> {
  const { root } = file;
  const today = loadSuite(file);
  const commit = Commit.require(root, ref);
  const settled = (note: string | undefined, ...findings: Finding[]): PreparedGate => ({
    settled: { ...gateFromFindings(findings), notes: note ? [note] : [], skipped: findings.length === 0 },
  });

  const base = baseSuite(commit, file, today);
  if (base instanceof InputError)
    return settled(
      undefined,
      brokenFinding(`The suite at ${ref} cannot be read, so there is no baseline. ${base.message}`),
    );
  if (!base) return settled(`${today.config.suite} is not in ${ref}, so there is nothing to compare it with yet.`);
  const changed = commit.changedFiles().filter((path) => !options.outputs.includes(resolve(root, path)));
  const { any, appFiles } = matchTriggers(changed, root, [base.config, today.config]);
  // A prompt can be a link to a file that no trigger names.
  if (!any && contentHash(base) === contentHash(today))
    return settled(`No trigger file differs from ${ref}, so nothing was run.`);

  const release = assistantRelease(today, today.config.assistant_model);
  requirePinned(today, [release.model, today.config.judge?.model]);
  const written = today.config.gate.reason === base.config.gate.reason ? undefined : today.config.gate.reason;
  const reason = options.reason?.trim() || written;
  const ledger = ledgerFor(root, options);
  const target = today.config.target ?? base.config.target;
  const candidate = await connectAssistant(release, today.config, { url: target?.url });
  const before = baseRelease(base, today);
  const found = await baseAssistant(base, before, commit, root, ledger, options.baseTarget);

  const sameConfig = assistantId(before, base.config) === assistantId(release, today.config);
  const sameRevision = found?.target ? found.id === candidate.id : appFiles.length === 0;
  if (target && sameConfig && sameRevision && appFiles.length > 0 && !reason) {
    const message = `The target reports revision ${candidate.target?.revision} for both the base and this change, and it is never compared with itself. Check that it runs this change. If ${listFirstFew(appFiles)} cannot change an answer, leave them out of triggers or give a reason.`;
    return settled(undefined, brokenFinding(message));
  }
  const sameRelease = sameConfig && (!target || sameRevision);
  const baseline = sameRelease ? candidate : found;
  if (!baseline) {
    const remedy = `Run the app as it is at ${ref} and pass its URL as --base-target, or run "changeover eval" on that revision first and keep .changeover/cache.`;
    return settled(
      undefined,
      brokenFinding(`The base's target is not running, and none of its results are stored. ${remedy}`),
    );
  }
  if (appFiles.length > 0) await rememberTarget(ledger, root, today.config, candidate);

  const judged = sameRelease && reason ? today : withStricterRules(base, today, { sameRelease });
  const suite = { ...judged, models: { ...judged.models, models: { ...base.models.models, ...judged.models.models } } };
  const change = {
    ...changesBetween(base, today),
    rules: suite.config.gate,
    sameRelease,
    reason,
    untested: target ? [] : appFiles,
  };
  const kept = withFormerIds(withFormerIds(ledger, [baseline], base.config), [candidate], today.config);
  const contest = await SuiteComparison.load({ ...runnerFor(suite, kept, [release.model]), baseline, candidate });
  return { suite, contest, amend: (report) => changeGate(report, change) };
}

function baseSuite(commit: Commit, file: SuiteFile, today: Suite): Suite | InputError | undefined {
  try {
    const base = loadSuiteAt(commit, file);
    return base && escapeLiteralBraces(base, today);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/** With today's key for its base URL, since the variable that the base named may be gone. */
function baseRelease(base: Suite, today: Suite): Release {
  const release = assistantRelease(base, base.config.assistant_model);
  return makeRelease(withKey(release, configuredKeys(today.models, [modelKeyOf(release)])));
}

/** The URL in the base's config is not used: it is the same as today's, where today's code is running. */
async function baseAssistant(
  base: Suite,
  release: Release,
  commit: Commit,
  root: string,
  ledger: Ledger,
  url: string | undefined,
): Promise<Assistant | undefined> {
  if (url || !base.config.target) return connectAssistant(release, base.config, { url });
  const known = await recallTarget(ledger, commit, root, base.config, release);
  const unscored = 'The base has no stored answer to this case. Pass its URL as --base-target.';
  return known && { ...storedOnlyAssistant(known.id, release, unscored), target: known.target };
}
