import { type Finding, type Gate, groupBy } from '../../evals/gates/gate.ts';
import type { RunResult } from '../../evals/suite/results.ts';
import { flakyNames } from '../../format/suite.ts';
import { isHeldOut } from '../../project/golden-set/held-out.ts';
import { heldOutRuleOf, type Suite } from '../../project/schema/suite.ts';
import { isSuiteReport } from './suite.ts';
import { stripControls } from './terminal.ts';

interface TestCase {
  name: string;
  seconds?: number;
  output?: string;
  problem?: { kind: 'failure' | 'error' | 'skipped'; message: string };
}

/** A suite for each category, with its gate and its tuned cases. It holds a failure or an error only if the gate did not pass. */
export function junitReport(rules: Pick<Suite, 'config' | 'revealed'>, gate: Gate, candidate: RunResult[]): string {
  const tuned = groupBy(
    candidate.filter(({ caseId }) => !isHeldOut(caseId, heldOutRuleOf(rules))),
    ({ category }) => category,
  );
  const names = new Set([...Object.keys(gate.categories), ...gate.findings.flatMap(({ category }) => category ?? [])]);
  const suites = [undefined, ...names].map((name): [string, TestCase[]] => {
    const findings = gate.findings.filter(({ category }) => category === name);
    const cases = [...groupBy((name && tuned.get(name)) || [], ({ caseId }) => caseId)].map(([id, runs]) =>
      caseOf(id, runs, findings.length === 0),
    );
    return [
      name ? `${rules.config.suite}.${name}` : rules.config.suite,
      [{ ...gateCase(findings), output: name && outputOf(gate, name) }, ...cases],
    ];
  });

  const lines = suites.flatMap(([classname, cases]) => [
    `  <testsuite${attributes({ name: classname, ...totals(cases) })}>`,
    ...cases.map(({ name, seconds = 0, problem, output }) => {
      const inner = problem ? `<${problem.kind}${attributes({ message: problem.message })}/>` : '';
      return `    <testcase${attributes({ classname, name, time: seconds.toFixed(3) })}>${inner}${output ? `<system-out>${escaped(output)}</system-out>` : ''}</testcase>`;
    }),
    '  </testsuite>',
  ]);
  const all = attributes({ name: 'changeover', ...totals(suites.flatMap(([, cases]) => cases)) });
  return ['<?xml version="1.0" encoding="UTF-8"?>', `<testsuites${all}>`, ...lines, '</testsuites>', ''].join('\n');
}

/** What the report says of a category besides its findings, such as that a drop was noise. */
function outputOf(gate: Gate, category: string): string {
  const own = isSuiteReport(gate) ? gate.categories[category] : undefined;
  const flaky = own ? flakyNames(own) : [];
  return [
    ...(gate.notes ?? []).filter((note) => note.startsWith(`${category}: `)),
    ...(flaky.length > 0 ? [`Flaky: ${flaky.join(', ')}.`] : []),
  ].join(' ');
}

function gateCase(findings: Finding[]): TestCase {
  const kind = findings.some(({ verdict }) => verdict === 'fail') ? 'failure' : 'error';
  return {
    name: 'gate',
    ...(findings.length > 0 && { problem: { kind, message: findings.map(({ message }) => message).join('; ') } }),
  };
}

function caseOf(name: string, runs: RunResult[], tolerated: boolean): TestCase {
  const seconds = runs.reduce((sum, { latencyMs = 0 }) => sum + latencyMs, 0) / 1000;
  const [failed, unscored] = [runs.filter(({ pass }) => pass === false), runs.filter(({ pass }) => pass === null)];
  const [first] = [...failed, ...unscored];
  if (!first) return { name, seconds };
  const what =
    failed.length > 0
      ? `failed ${failed.length} of ${runs.length} runs`
      : `${unscored.length} of ${runs.length} runs are unscored`;
  const message = `${what}${tolerated ? ", within the category's rule" : ''}. ${first.reasons?.join(' ') ?? ''}`.trim();
  return { name, seconds, problem: { kind: tolerated ? 'skipped' : failed.length > 0 ? 'failure' : 'error', message } };
}

function totals(cases: TestCase[]): Record<string, number> {
  const count = (kind: string): number => cases.filter(({ problem }) => problem?.kind === kind).length;
  return { tests: cases.length, failures: count('failure'), errors: count('error'), skipped: count('skipped') };
}

/** XML can hold no control character, half of a surrogate pair or non-character, even escaped. */
function escaped(text: string): string {
  return stripControls(text)
    .replace(/[\p{Cs}\uFFFE\uFFFF]/gu, '')
    .replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(String(value))}"`)
    .join('');
}
