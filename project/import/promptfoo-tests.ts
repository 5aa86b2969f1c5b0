import { asWritten, isBlank, isObject, itemsOf, type Located, partOf, valueAt } from '../files/located.ts';
import type { Check } from '../schema/checks.ts';
import { findCategory, rubricFor, type Suite } from '../schema/suite.ts';
import { asCase, type ImportOptions, type LeaveOut, matchColumns, promptKeyOf } from './columns.ts';
import { asVariable, hasSystemMessage, variableKeys } from './prompt-fields.ts';
import { assertionInCell, checksFor } from './promptfoo-assertions.ts';
import {
  combinationsOf,
  fill,
  isLoaded,
  MAX_COMBINATIONS,
  textsOf,
  type Vars,
  withInput,
} from './promptfoo-variables.ts';

export const SPECIAL_COLUMN =
  /^__(expected|description|metadata|prefix|suffix|metric|threshold|providerOutput|config)/i;

/** A variable with one of these names goes into the prompt, and is the case's field as well. */
const ALSO_FIELDS = ['input', 'category', 'id', 'reference'];

export interface ImportContext extends ImportOptions {
  suite: Suite;
  leaveOut: LeaveOut;
  /** The promptfoo config that the test belongs to, and its `defaultTest`. */
  config?: Located;
  defaults?: Located;
}

/** A case has `vars` too, and unlike a test it has its question beside them. */
export function isPromptfooTest(row: Record<string, unknown>, input?: string): boolean {
  if (Object.keys(row).some((key) => key === 'assert' || SPECIAL_COLUMN.test(key))) return true;
  return 'vars' in row && !matchColumns(row, input).keys.has('input');
}

/** One case for a promptfoo test, or one for each combination when its variables are lists. */
export function casesOfTest(row: Located, importing: ImportContext): Located[] {
  const { suite, leaveOut, defaults } = importing;
  const test = Object.keys(row.value as Vars).some((key) => SPECIAL_COLUMN.test(key)) ? testInRow(row) : row;
  const layers = defaults ? [defaults, test] : [test];
  const setting = (...path: string[]): unknown =>
    layers.map((one) => asWritten(partOf(one, ...path))).findLast((value) => !isBlank(value));
  const place = test.place([]);
  const skip = (why: string): Located[] => {
    leaveOut(place, `the whole test: ${why}`);
    return [];
  };

  if (layers.some(({ value }) => typeof valueAt(value, ['vars']) === 'string'))
    return skip('its vars are in a file. Write them in the test.');
  const vars = Object.assign({}, ...layers.map((one) => textsOf(partOf(one, 'vars')))) as Vars;
  if (Object.values(vars).flat().some(isLoaded))
    return skip('a variable comes from a file. Write its text in the test.');
  if (setting('options', 'transformVars')) return skip('transformVars rewrites its variables.');
  for (const path of [['options', 'prefix'], ['options', 'suffix'], ['providerOutput'], ['provider']]) {
    if (setting(...path)) leaveOut(place, `${path.join('.')}: a case has no such setting.`);
  }
  const altering = [
    ['threshold'],
    ['assertScoringFunction'],
    ['options', 'transform'],
    ['options', 'postprocess'],
  ].find((path) => setting(...path) !== undefined);
  const own = valueAt(test.value, ['options', 'disableDefaultAsserts']) === true ? [test] : layers;
  const assertions = own.flatMap((one) => itemsOf(partOf(one, 'assert')));

  const combinations = setting('options', 'disableVarExpansion') === 'true' ? [vars] : combinationsOf(vars);
  if (!combinations) return skip(`its lists of variables give over ${MAX_COMBINATIONS} cases.`);
  return combinations.flatMap((values) => {
    const checks = assertions.flatMap((one) =>
      carry(one, values, importing, altering && `the test's ${altering.at(-1)} changes what passes`),
    );
    const fields = {
      id: setting('metadata', 'id'),
      category: setting('metadata', 'category'),
      ...askingOf(values, importing),
    };
    const named = Object.entries({ ...fields, checks: checks.length > 0 ? checks : undefined }).filter(
      ([, value]) => value !== undefined,
    );
    const golden = asCase(
      { value: Object.fromEntries(named), place: () => place, cells: row.cells },
      { suite, category: importing.category, prompt: importing.prompt },
      leaveOut,
    );
    const given = valueAt(golden.value, ['category']);
    const category = typeof given === 'string' && findCategory(suite.config.categories, given);
    if (checks.length > 0 || !category || rubricFor(suite, category)) return golden;
    return skip(`nothing would grade it. Write ${suite.config.rubrics}/${category}.md, and import again.`);
  });
}

/** A test's variables as a case's fields. Those that the suite's prompt names become its `vars`. */
function askingOf(given: Vars, { suite, input, prompt: usual, config }: ImportContext): Vars {
  const named = promptKeyOf(given, suite, input);
  const { [named ?? '']: prompt, ...values } = given;
  const variables = variableKeys(values, suite, (prompt as string | undefined) ?? usual);
  const taken = [...variables.values()];
  const fields = withInput(values, input, valueAt(config?.value, ['prompts']), taken);
  if (named) fields.prompt = prompt;
  if (taken.length === 0 || hasSystemMessage(fields.input)) return fields;
  const kept = Object.entries(fields).filter(([key]) => !taken.includes(key) || ALSO_FIELDS.includes(key));
  const vars = Array.from(variables, ([name, key]) => [name, asVariable(values[key])]);
  return { ...Object.fromEntries(kept), vars: Object.fromEntries(vars) };
}

/** The test in a row of promptfoo's CSV form. */
function testInRow({ value, place }: Located): Located {
  const cells = Object.entries(value as Record<string, unknown>);
  const special = (pattern: RegExp): [string, unknown][] =>
    cells.flatMap(([key, cell]) =>
      pattern.test(key) && !isBlank(cell) ? [[key.replace(pattern, '').toLowerCase(), cell]] : [],
    );
  const settings = Object.fromEntries(special(/^__/));
  const test = {
    ...settings,
    providerOutput: settings.provideroutput,
    options: settings,
    metadata: Object.fromEntries(special(/^__metadata: */i)),
    vars: Object.fromEntries(cells.filter(([key]) => !SPECIAL_COLUMN.test(key))),
    assert: special(/^__expected/i).map(([, cell]) =>
      assertionInCell(typeof cell === 'string' ? cell : JSON.stringify(cell)),
    ),
  };
  return { value: test, place: () => place([]) };
}

function carry(source: Located, vars: Vars, importing: ImportContext, obstacle?: string, inSet = false): Check[] {
  const pointer = valueAt(source.value, ['$ref']);
  const shared = typeof pointer === 'string' && pointer.startsWith('#/') && importing.config;
  const assertion = shared ? partOf(shared, ...pointer.split('/').slice(1)) : source;
  const { type, ...settings } = isObject(assertion.value) ? assertion.value : { type: undefined };
  const has = (key: string): unknown => valueAt(settings, [key]);
  const altering = ['transform', 'normalizeUnicode', ...(type === 'assert-set' ? ['threshold'] : [])].find(
    (key) => has(key) != null && has(key) !== false,
  );
  const why =
    obstacle ??
    (has('weight') === 0 ? 'with a weight of 0 it always passes' : altering && `its ${altering} changes what passes`);
  // Through $ref, a set could hold itself.
  if (type === 'assert-set' && inSet) {
    importing.leaveOut(source.place([]), 'assert-set: it is inside another. List its assertions in the outer one.');
    return [];
  }
  if (type === 'assert-set')
    return itemsOf(partOf(assertion, 'assert')).flatMap((one) => carry(one, vars, importing, why, true));

  // In a schema, or a value that JSON must equal, a number is a number.
  const isJson = typeof type === 'string' && /equals$|is-json$/.test(type) && typeof has('value') === 'object';
  const value = isJson ? has('value') : textsOf(partOf(assertion, 'value'));
  const filled = Array.isArray(value) ? value.map((one) => fill(one, vars)) : fill(value, vars);
  const dynamic = [filled].flat().some((one) => isLoaded(one) || (typeof one === 'string' && /\{[{%]/.test(one)));
  const checks =
    why ??
    (typeof type !== 'string'
      ? 'it has no type'
      : dynamic
        ? 'its value comes from a file or a template'
        : checksFor(type, filled));
  if (typeof checks !== 'string') return checks;
  importing.leaveOut(source.place([]), `${typeof type === 'string' ? type : 'an assertion'}: ${checks}.`);
  return [];
}
