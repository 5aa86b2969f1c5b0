import { atBest, brokenFinding, withFindings } from './gate.ts';
import type { ArmCounts, Finding, RunCounts } from './result.ts';
import type { SuiteGate } from './suite.ts';

// Two releases that both fail nearly every run look equal to any rule, but that is no evidence about either.

export const ALL_FAILING_TOPIC = 'all failing';

/** In percent. */
const NEARLY_ALL_PERCENT = 90;

const REMEDY = 'Read a few of the failures, and mend the checks, the rubric or the cases';

/** Counts unscored runs as failures, so it may stop being true once they are scored. */
export function mayFailNearlyAll({ passed, runs }: RunCounts): boolean {
  return runs > 0 && 100 * (runs - passed) >= NEARLY_ALL_PERCENT * runs;
}

export function bothFailNearlyAll({ baseline, candidate }: ArmCounts): boolean {
  return mayFailNearlyAll(atBest(baseline)) && mayFailNearlyAll(atBest(candidate));
}

/**
 * Reports each category in which both releases fail nearly every run. A must-pass one still blocks, but as a broken
 * measurement: production misses the floor just as badly, so it is no reason to reject this candidate.
 */
export function withAllFailing(gate: SuiteGate): SuiteGate {
  const measured = Object.entries(gate.categories).filter(([, { candidate }]) => candidate.runs > 0);
  const failing = measured.filter(([, counts]) => bothFailNearlyAll(counts));
  if (failing.length === 0) return gate;

  let { findings } = gate;
  const notes = new Map<string, string[]>();
  for (const [category, { baseline, candidate, mustPass }] of failing) {
    const message = `both releases fail nearly every run (the baseline passed ${baseline.passed} of ${baseline.runs}, and the candidate ${candidate.passed} of ${candidate.runs}), so it proves nothing about the change. ${REMEDY}`;
    const lacksCases = findings.some((finding) => finding.category === category && finding.permanent);
    if (!mustPass || lacksCases) notes.set(category, [`${category}: ${message}.`]);
    else
      findings = [
        ...findings.filter((finding) => finding.category !== category),
        { ...allFailingFinding(message), category, mustPass },
      ];
  }
  if (failing.length === measured.length)
    findings = [
      allFailingFinding(
        `Both releases fail nearly every run of every category, so the suite proves nothing. ${REMEDY}.`,
      ),
      ...findings,
    ];
  const categories = Object.entries(gate.categories).map(([name, counts]): [string, typeof counts] => [
    name,
    notes.has(name) ? { ...counts, notes: notes.get(name) } : counts,
  ]);
  return withFindings(
    { ...gate, categories: Object.fromEntries(categories), notes: [...notes.values()].flat() },
    findings,
  );
}

function allFailingFinding(message: string): Finding {
  return { ...brokenFinding(message), topic: ALL_FAILING_TOPIC, permanent: true };
}
