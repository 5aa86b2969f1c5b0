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
  // One that was pulled before may have been edited or retired since, and stays as it is.
  const known = new Set([...suite.cases.map(({ id }) => id), ...suite.archived]);
  const fresh = confirmed.filter(({ id }) => !known.has(id));
  const rows = fresh.map((value) => ({ value, place: () => `The confirmed case ${value.id}` }));
  const duplicatesOf = duplicateFinder([...suite.cases, ...fresh], heldOutRuleOf(suite));
  const duplicates = new Map(fresh.map((golden) => [golden.id, duplicatesOf(golden)]));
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
  return { json: { added, present: confirmed.length - fresh.length }, text: text.join('\n') };
}
