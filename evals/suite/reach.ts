import { type Case, promptNameOf } from '../../project/schema/case.ts';
import type { SuiteConfig } from '../../project/schema/config.ts';
import { promptsOf, promptTitle, templateOf } from '../../providers/prompts.ts';
import type { Release } from '../../providers/release.ts';
import { hasOwnTools } from '../../providers/wires/apply.ts';
import { contentHash } from '../../util/hash.ts';
import { brokenFinding } from '../gates/gate.ts';
import { changedParts, measureReach, reachObjection } from '../gates/reach.ts';
import type { Finding, Reach } from '../gates/result.ts';

/** Counts the cases that exercise each changed part of the candidate. */
export function suiteReach(
  cases: Case[],
  { request }: SuiteConfig,
  baseline: Release,
  candidate: Release,
): { reach: Reach[]; findings: Finding[] } {
  const toolsDiffer = (names?: string[]): boolean => {
    const offered = ({ tools }: Release): string =>
      contentHash(tools.filter(({ name }) => names?.includes(name) ?? true));
    return !hasOwnTools(request) && offered(baseline) !== offered(candidate);
  };
  const allDiffer = toolsDiffer();
  const observations = cases.map((golden) => {
    const name = promptNameOf(golden);
    const tools = golden.tools ? toolsDiffer(golden.tools) : allDiffer;
    return {
      reached: ['model', ...(name === undefined ? [] : [promptTitle(name)]), ...(tools ? ['tools'] : [])],
      count: 1,
    };
  });
  // A case that is offered only unchanged tools does not count as bypassing the changed ones.
  const reach = measureReach(changedParts(baseline, candidate), observations).map((entry) =>
    entry.part === 'tools' && !hasOwnTools(request) ? { ...entry, bypassed: 0 } : entry,
  );
  const objections = reach.flatMap((entry) => reachObjection(entry, 1, 'case') ?? []);
  return {
    reach,
    findings: [
      ...objections.map((entry) => ({ mustPass: false, ...entry, permanent: true })),
      ...renamedPromptFindings(baseline, candidate),
    ],
  };
}

/**
 * Blocks a prompt that was renamed and edited at once. The baseline is sent the new text of a prompt that it lacks, so
 * the edit would never be compared with the old text.
 */
function renamedPromptFindings(baseline: Release, candidate: Release): Finding[] {
  const kept = promptsOf(candidate);
  const added = kept.find(({ name }) => templateOf(baseline, name) === undefined);
  const gone = promptsOf(baseline).find(
    (old) => !kept.some((current) => current.name === old.name || current.template === old.template),
  );
  if (!added || !gone) return [];
  return [
    {
      ...brokenFinding(
        `The ${promptTitle(gone.name)} is gone and the ${promptTitle(added.name)} is new, so there is nothing to compare the new one with. Rename a prompt in a change of its own.`,
      ),
      permanent: true,
    },
  ];
}
