import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../../evals/gates/gate.ts';
import { listFirstFew } from '../../evals/gates/suite.ts';
import { heldOutHandle, isHeldOut } from '../golden-set/held-out.ts';
import type { Case } from '../schema/case.ts';
import { MODELS_DIRECTIONS, TOOL_DIRECTIONS } from '../schema/directions.ts';
import { heldOutRuleOf, type Rubric, rubricFor, type Suite } from '../schema/suite.ts';
import { type ConfigDifference, configDifferences, differences, withValueAt } from './config-diff.ts';

/** How one version of a suite differs from the one before, leaving the release aside. */
export interface SuiteChanges {
  /** Each makes a gate easier to pass, an alert easier to miss, or more of customers' text kept. */
  loosened: string[];
  /** Cases and categories that are gone. A reason covers a category or a move; only the archive covers a case. */
  lost: { category: string; message: string; reasonCovers: boolean }[];
  notes: string[];
}

export function changesBetween(before: Suite, after: Suite): SuiteChanges {
  const changes: SuiteChanges = { loosened: [], lost: [], notes: [] };
  for (const { looser, text } of configDifferences(before.config, after.config))
    changes[looser ? 'loosened' : 'notes'].push(text);
  compareToolsAndModels(before, after, changes);
  for (const { name } of after.tools.filter(({ effect }) => effect === 'read')) {
    if (before.tools.some((tool) => tool.name === name && tool.effect === 'write'))
      changes.loosened.push(`The tool ${name} went from write to read.`);
  }
  const [watched, watching] = [before.config.triggers ?? [], after.config.triggers ?? []];
  const narrowed = [
    ...watched.filter((glob) => !glob.startsWith('!') && !watching.includes(glob)),
    ...watching.filter((glob) => glob.startsWith('!') && !watched.includes(glob)),
  ];
  if (narrowed.length > 0) changes.loosened.push(`The triggers were narrowed: ${listFirstFew(narrowed)}.`);
  compareJudging(before, after, changes);
  compareCases(before, after, changes);
  return changes;
}

/** A tool, a model or a provider that is new or gone has no earlier setting to differ from. */
function compareToolsAndModels(before: Suite, after: Suite, changes: SuiteChanges): void {
  const inBoth = ({ path: [section, name = ''] }: ConfigDifference): boolean =>
    [before, after].every(({ models }) => Object.hasOwn(section === 'models' ? models.models : models.providers, name));
  const ofModels = differences(MODELS_DIRECTIONS, before.models, after.models).filter(inBoth);
  const ofTools = after.tools.flatMap((tool) =>
    differences(TOOL_DIRECTIONS, before.tools.find(({ name }) => name === tool.name) ?? tool, tool).map((one) => ({
      ...one,
      text: `The tool ${tool.name}: ${one.text}`,
    })),
  );
  for (const { looser, text } of [...ofModels, ...ofTools]) changes[looser ? 'loosened' : 'notes'].push(text);
}

function compareJudging(before: Suite, after: Suite, { loosened, notes }: SuiteChanges): void {
  const [was, is] = [before.config.judge?.model, after.config.judge?.model];
  if (was !== is) notes.push(`The judge went from ${was ?? 'none'} to ${is ?? 'none'}.`);
  for (const rubric of before.rubrics.filter(({ category }) => after.config.categories.includes(category))) {
    const now = rubricFor(after, rubric.category);
    const dropped = droppedCriteria(rubric, now);
    if (dropped.length > 0) loosened.push(`The rubric of ${rubric.category} lost ${dropped.join(', ')}.`);
    else if (now?.text !== rubric.text) notes.push(`The rubric of ${rubric.category} changed.`);
  }
  const labels = new Map(after.calibration.map(({ id, label }) => [id, label]));
  const relabelled = before.calibration.filter(({ id, label }) => labels.get(id) !== label).map(({ id }) => id);
  if (relabelled.length > 0)
    loosened.push(`Calibration answers were removed or relabelled: ${listFirstFew(relabelled)}.`);
}

function compareCases(before: Suite, after: Suite, { loosened, lost, notes }: SuiteChanges): void {
  const now = new Map(after.cases.map((golden) => [golden.id, golden]));
  const archived = new Set(after.archived);
  const named = (cases: Case[]): string =>
    listFirstFew(cases.map(({ id }) => (isHeldOut(id, heldOutRuleOf(after)) ? heldOutHandle(id) : id)));
  const list = (into: string[], what: string, cases: Case[]): void => {
    if (cases.length > 0) into.push(`${what} (${cases.length}): ${named(cases)}.`);
  };

  for (const category of before.config.categories.filter((name) => !after.config.categories.includes(name))) {
    lost.push({ category, message: 'is missing or renamed', reasonCovers: true });
  }
  for (const [category, cases] of groupBy(before.cases, (golden) => golden.category)) {
    const removed = cases.filter(({ id }) => !now.has(id) && !archived.has(id));
    const moved = after.config.categories.includes(category)
      ? cases.filter(({ id }) => (now.get(id)?.category ?? category) !== category)
      : [];
    if (removed.length > 0) {
      lost.push({
        category,
        message: `lost cases with no archive entry (${named(removed)}); use "changeover cases retire"`,
        reasonCovers: false,
      });
    }
    if (moved.length > 0)
      lost.push({ category, message: `lost cases to another category (${named(moved)})`, reasonCovers: true });
  }

  const known = new Set(before.cases.map(({ id }) => id));
  const edited = before.cases.filter(
    (golden) => now.has(golden.id) && !isDeepStrictEqual({ ...now.get(golden.id), category: golden.category }, golden),
  );
  list(
    loosened,
    'Cases lost checks',
    edited.filter((golden) => lostChecks(golden, now.get(golden.id))),
  );
  list(
    notes,
    'Cases were edited',
    edited.filter((golden) => !lostChecks(golden, now.get(golden.id))),
  );
  list(
    notes,
    'Cases were added',
    after.cases.filter(({ id }) => !known.has(id)),
  );
  list(
    notes,
    'Cases were retired',
    before.cases.filter(({ id }) => !now.has(id) && archived.has(id)),
  );
  const revealed = after.revealed.filter((id) => !before.revealed.includes(id));
  if (revealed.length > 0) notes.push(`Held-out cases were revealed: ${listFirstFew(revealed)}.`);
}

function droppedCriteria(was: Rubric, is: Rubric | undefined): string[] {
  return was.criteria.filter((name) => !is?.criteria.includes(name));
}

/** A check that was rewritten is an edit, since nobody can say which is stricter. */
function lostChecks(was: Case, is: Case | undefined): boolean {
  return (is?.checks?.length ?? 0) < (was.checks?.length ?? 0);
}

/** Today's golden set under the stricter of each rule, so that a change cannot open its own gate. */
export function withStricterRules(before: Suite, after: Suite, { sameRelease }: { sameRelease: boolean }): Suite {
  const [was, is] = [before.config, after.config];
  const config = configDifferences(was, is)
    .filter(({ looser }) => looser)
    .reduce((sofar, { path, stricter: value }) => withValueAt(sofar, path, value), is);
  const limits = [was, is].flatMap(({ judge }) => judge?.calibration ?? []);
  const calibration = limits[0] && {
    set: limits[0].set,
    min_agreement: Math.max(...limits.map((limit) => limit.min_agreement)),
    min_fail_recall: Math.max(...limits.map((limit) => limit.min_fail_recall)),
  };
  // With no calibration set, nothing shows that a new judge is as strict as the old.
  const judge = sameRelease || calibration ? (is.judge ?? was.judge) : (was.judge ?? is.judge);
  const kept = before.rubrics.filter(
    (rubric) =>
      is.categories.includes(rubric.category) && droppedCriteria(rubric, rubricFor(after, rubric.category)).length > 0,
  );
  const rubrics = [...kept, ...after.rubrics.filter(({ category }) => !rubricFor({ rubrics: kept }, category))];
  const labelled = new Map([...after.calibration, ...before.calibration].map((row) => [row.id, row]));
  const earlier = new Map(before.cases.map((golden) => [golden.id, golden]));
  return {
    ...after,
    config: { ...config, judge: judge && { ...judge, calibration } },
    rubrics,
    calibration: [...labelled.values()].filter(({ category }) => rubricFor({ rubrics }, category)),
    cases: after.cases.map((golden) => {
      const old = earlier.get(golden.id);
      return old && lostChecks(old, golden) ? { ...golden, checks: old.checks } : golden;
    }),
  };
}
