import type { SuiteChanges } from '../../project/changes/suite-changes.ts';
import type { GateRules } from '../../project/schema/config.ts';
import { listFirstFew } from '../../util/lists.ts';
import { ALL_FAILING_TOPIC } from '../gates/all-failing.ts';
import { brokenFinding, isOverridable, mustPassFloor, withFindings } from '../gates/gate.ts';
import type { Finding } from '../gates/result.ts';
import type { SuiteReport } from '../suite/report.ts';

/** What a pull request changes in the project's files, apart from the measured results. */
export interface ProposedChange extends SuiteChanges {
  /** The gate rules that apply to it. */
  rules: GateRules;
  /** Whether the release is unchanged, so that users would get the same answers as before. */
  sameRelease: boolean;
  reason: string | undefined;
  /** Changed trigger files that nothing in the gate runs. */
  untested: string[];
}

const WRITE_A_REASON = 'Say why under gate.reason, or with --reason.';

/**
 * Applies the rules for changes to the project's files. A change cannot pass by loosening its own gate. A change that
 * leaves the release alone is not blocked by failures that production already has.
 */
export function changeGate(report: SuiteReport, change: ProposedChange): SuiteReport {
  const { loosened, lost, rules, sameRelease, reason, untested } = change;
  const excused = sameRelease && reason !== undefined;
  const waived = sameRelease
    ? report.findings.filter(
        ({ category, cause, topic }) => category !== undefined && (cause !== 'broken' || topic === ALL_FAILING_TOPIC),
      )
    : [];
  const findings: Finding[] = report.findings.filter((finding) => !waived.includes(finding));
  const notes = [
    ...loosened.map((text) => `Loosened: ${text}${excused ? '' : ' The stricter version was used.'}`),
    ...change.notes,
    ...(reason && loosened.length + lost.length + untested.length > 0 ? [`The reason given: ${reason}`] : []),
    ...(sameRelease ? ['The release is unchanged, so both sides show production.'] : []),
    ...waived.flatMap(({ category, cause, message }) =>
      cause !== 'thin' ? `Production itself fails ${category}: ${message}.` : [],
    ),
  ];

  for (const { category, message, reasonCovers } of lost) {
    if (excused && reasonCovers) notes.push(`${category} ${message}.`);
    else {
      const remedy = reasonCovers ? '; that takes a change of its own, with a reason' : '';
      findings.push({
        category,
        mustPass: mustPassFloor(rules, category) !== undefined,
        verdict: 'fail',
        cause: 'broken',
        message: message + remedy,
      });
    }
  }
  if (sameRelease && !reason && loosened.length > 0) {
    findings.push({
      ...brokenFinding(`This change loosens a rule and gives no reason. ${WRITE_A_REASON}`),
      verdict: 'fail',
    });
  }
  if (untested.length > 0) {
    const text = `The gate does not run ${listFirstFew(untested)}, since the suite has no target.`;
    if (sameRelease && !reason)
      findings.push(
        brokenFinding(
          `${text} Add one, or take them out of triggers. If they cannot change an answer: ${WRITE_A_REASON}`,
        ),
      );
    else notes.push(text);
  }
  return withFindings({ ...report, notes: [...notes, ...(report.notes ?? [])] }, findings);
}

/**
 * The written overrides that apply to a release. An override names one release id, so any change to the release ends
 * it.
 */
export function overridesFor({ overrides }: GateRules, releaseId: string | undefined): GateRules['overrides'] {
  return overrides.filter(({ release }) => release === releaseId);
}

export function withOverrides(report: SuiteReport, rules: GateRules): SuiteReport {
  const overrides = overridesFor(rules, report.releases.candidate.id);
  const notes = [...(report.notes ?? [])];
  const findings = report.findings.filter((finding) => {
    const override = overrides.find(({ category }) => category === finding.category);
    if (!override) return true;
    const covered = isOverridable(finding);
    notes.push(
      covered
        ? `Overridden: ${finding.category} ${finding.message}. The reason given: ${override.reason}`
        : `The override of ${finding.category} does not count: none covers a must-pass category or a broken measurement.`,
    );
    return !covered;
  });
  return withFindings({ ...report, notes }, findings);
}
