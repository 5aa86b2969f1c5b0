import { isDeepStrictEqual } from 'node:util';
import type { Case } from './case.ts';
import { milliseconds, type SuiteConfig } from './config.ts';
import { floorOf, groupBy } from './gates/gate.ts';
import { someOf } from './gates/suite.ts';
import { handleOf, isHeldOut } from './held-out.ts';
import { type Rubric, rubricFor, type Suite, sliceOf } from './suite.ts';

/** How one version of a suite differs from the one before, leaving the release aside. */
export interface Changes {
  /** Each makes a gate easier to pass. */
  loosened: string[];
  /** Cases and categories that are gone. A reason covers a category or a move; only the archive covers a case. */
  lost: { category: string; message: string; reasonCovers: boolean }[];
  notes: string[];
}

type Limit = [
  name: string,
  stricter: 'higher' | 'lower',
  read: (config: SuiteConfig) => number | string | boolean | undefined,
];

const LIMITS: Limit[] = [
  ['gate.max_drop', 'lower', ({ gate }) => gate.max_drop],
  ['runs_per_case', 'higher', (config) => config.runs_per_case],
  ['held_out_share', 'higher', (config) => config.held_out_share],
  ['judge.calibration.min_agreement', 'higher', ({ judge }) => judge?.calibration?.min_agreement],
  ['judge.calibration.min_fail_recall', 'higher', ({ judge }) => judge?.calibration?.min_fail_recall],
  ['target', 'higher', ({ target }) => target && true],
  ['rollout.shadow.duration', 'higher', ({ rollout }) => rollout.shadow.duration],
  ['rollout.shadow.sample', 'higher', ({ rollout }) => rollout.shadow.sample],
  ['rollout.shadow.min_conversations', 'higher', ({ rollout }) => rollout.shadow.min_conversations],
  ['rollout.canary.min', 'higher', ({ rollout }) => rollout.canary.min],
  ['rollout.canary.max_cost_increase', 'lower', ({ rollout }) => rollout.canary.max_cost_increase],
  ['rollout.canary.max_latency_ratio', 'lower', ({ rollout }) => rollout.canary.max_latency_ratio],
  ['rollout.canary.check_every', 'lower', ({ rollout }) => rollout.canary.check_every],
  ['rollout.canary.rule_out.early', 'lower', ({ rollout }) => rollout.canary.rule_out.early],
  ['rollout.canary.rule_out.final', 'lower', ({ rollout }) => rollout.canary.rule_out.final],
  ['rollout.approvals.required', 'higher', ({ rollout }) => rollout.approvals.required],
  ['rollout.approvals.allow_self', 'lower', ({ rollout }) => rollout.approvals.allow_self],
];

export function changesBetween(before: Suite, after: Suite): Changes {
  const changes: Changes = { loosened: [], lost: [], notes: [] };
  const mustPass = new Set([before, after].flatMap(({ config }) => Object.keys(config.gate.must_pass)));
  const floors = [...mustPass].map(
    (name): Limit => [`gate.must_pass.${name}`, 'higher', ({ gate }) => floorOf(gate, name)],
  );
  for (const [name, stricter, read] of [...floors, ...LIMITS]) {
    const [was, is] = [read(before.config), read(after.config)];
    const rise = size(is) - size(was);
    const looser = stricter === 'higher' ? rise < 0 : rise > 0;
    if (rise !== 0)
      changes[looser ? 'loosened' : 'notes'].push(`${name} went from ${was ?? 'none'} to ${is ?? 'none'}.`);
  }
  for (const { name } of after.tools.filter(({ effect }) => effect === 'read')) {
    if (before.tools.some((tool) => tool.name === name && tool.effect === 'write'))
      changes.loosened.push(`The tool ${name} went from write to read.`);
  }
  const [watched, watching] = [before.config.triggers ?? [], after.config.triggers ?? []];
  const narrowed = [
    ...watched.filter((glob) => !glob.startsWith('!') && !watching.includes(glob)),
    ...watching.filter((glob) => glob.startsWith('!') && !watched.includes(glob)),
  ];
  if (narrowed.length > 0) changes.loosened.push(`The triggers were narrowed: ${someOf(narrowed)}.`);
  compareJudging(before, after, changes);
  compareCases(before, after, changes);
  return changes;
}

function size(value: ReturnType<Limit[2]>): number {
  return typeof value === 'string' ? milliseconds(value) : Number(value ?? -1);
}

function compareJudging(before: Suite, after: Suite, { loosened, notes }: Changes): void {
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
  if (relabelled.length > 0) loosened.push(`Calibration answers were removed or relabelled: ${someOf(relabelled)}.`);
}

function compareCases(before: Suite, after: Suite, { loosened, lost, notes }: Changes): void {
  const now = new Map(after.cases.map((golden) => [golden.id, golden]));
  const archived = new Set(after.archived);
  const named = (cases: Case[]): string =>
    someOf(cases.map(({ id }) => (isHeldOut(id, sliceOf(after)) ? handleOf(id) : id)));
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
  if (revealed.length > 0) notes.push(`Held-out cases were revealed: ${someOf(revealed)}.`);
}

function droppedCriteria(was: Rubric, is: Rubric | undefined): string[] {
  return was.criteria.filter((name) => !is?.criteria.includes(name));
}

/** A check that was rewritten is an edit, since nobody can say which is stricter. */
function lostChecks(was: Case, is: Case | undefined): boolean {
  return (is?.checks?.length ?? 0) < (was.checks?.length ?? 0);
}

/** Today's golden set under the stricter of each rule, so that a change cannot open its own gate. */
export function stricter(before: Suite, after: Suite, { sameRelease }: { sameRelease: boolean }): Suite {
  const [was, is] = [before.config, after.config];
  const floors = Object.entries(was.gate.must_pass).map(([name, floor]): [string, number] => [
    name,
    Math.max(floor, floorOf(is.gate, name) ?? 0),
  ]);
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
    config: {
      ...is,
      runs_per_case: Math.max(was.runs_per_case, is.runs_per_case),
      held_out_share: Math.max(was.held_out_share, is.held_out_share),
      gate: {
        ...is.gate,
        must_pass: { ...is.gate.must_pass, ...Object.fromEntries(floors) },
        max_drop: Math.min(was.gate.max_drop, is.gate.max_drop),
      },
      judge: judge && { ...judge, calibration },
      target: is.target ?? was.target,
    },
    rubrics,
    calibration: [...labelled.values()].filter(({ category }) => rubricFor({ rubrics }, category)),
    cases: after.cases.map((golden) => {
      const old = earlier.get(golden.id);
      return old && lostChecks(old, golden) ? { ...golden, checks: old.checks } : golden;
    }),
  };
}
