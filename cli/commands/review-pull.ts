import { duplicateFinder } from '../../evals/review/draft.ts';
import { Problems } from '../../project/files/problems.ts';
import { addCases } from '../../project/golden-set/add.ts';
import { findSuite } from '../../project/load/find.ts';
import { loadGoldenSet } from '../../project/load/load.ts';
import type { Case } from '../../project/schema/case.ts';
import { heldOutRuleOf } from '../../project/schema/suite.ts';
import { pluralize } from '../../util/wording.ts';
import type { CommandOutput } from '../output.ts';
import { indent } from '../render/terminal.ts';
import { clientFor, type ServerOptions } from '../server-options.ts';
import { duplicateLines } from './review.ts';

export async function pull(options: ServerOptions): Promise<CommandOutput> {
  const set = loadGoldenSet(findSuite('.', options.suite));
  const { suite } = set;
  const confirmed = await clientFor(options).get<Case[]>('/api/review/cases', { suite: suite.config.suite });
  // A case that was pulled before may have been edited or retired since, so it is never written again.
  const existingIds = new Set([...suite.cases.map(({ id }) => id), ...suite.archived]);
  const newCases = confirmed.filter(({ id }) => !existingIds.has(id));
  const rows = newCases.map((value) => ({ value, place: () => `The confirmed case ${value.id}` }));
  const duplicatesOf = duplicateFinder([...suite.cases, ...newCases], heldOutRuleOf(suite));
  const duplicates = new Map(newCases.map((golden) => [golden.id, duplicatesOf(golden)]));
  const added = addCases(set, rows, new Problems()).added.map((one) => ({
    ...one,
    duplicates: duplicates.get(one.id) ?? [],
  }));

  const lines = added.flatMap(({ id, file, duplicates: near }) => [
    `${id} to ${file}`,
    ...indent(duplicateLines(near)),
  ]);
  const text =
    added.length === 0
      ? [confirmed.length === 0 ? 'No confirmed case is waiting.' : 'The project has every confirmed case already.']
      : [
          `Added ${pluralize(added.length, 'case')}. Open a pull request, and run "changeover apply" once it is merged.`,
          ...indent(lines),
        ];
  return { json: { added, present: confirmed.length - newCases.length }, text: text.join('\n') };
}
