import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { mustPassFloor } from '../../evals/gates/gate.ts';
import { parseInput } from '../../project/files/problems.ts';
import { appendRows } from '../../project/files/write.ts';
import { heldOutHandle, isHeldOut } from '../../project/golden-set/held-out.ts';
import { retireCases } from '../../project/golden-set/retire.ts';
import { caseLogFile } from '../../project/load/case-logs.ts';
import { findSuite } from '../../project/load/find.ts';
import { loadGoldenSet } from '../../project/load/load.ts';
import { Reason } from '../../project/schema/config.ts';
import { InputError } from '../../util/errors.ts';
import { groupBy } from '../../util/lists.ts';
import { pluralize } from '../../util/wording.ts';
import { type CommandOutput, RefusedError } from '../output.ts';
import { paragraphs, stripControls } from '../render/terminal.ts';

interface ReasonOptions {
  suite?: string;
  reason: string;
}

export function retire(ids: string[], options: ReasonOptions): CommandOutput {
  const reason = parseInput(Reason, options.reason, '--reason');
  const result = retireCases(loadGoldenSet(findSuite('.', options.suite)), new Set(ids), reason);
  return {
    json: result,
    text: `Moved ${pluralize(result.retired.length, 'case')} to ${result.archive}. Commit it with the case files.`,
  };
}

export function reveal(handles: string[], options: ReasonOptions & { by?: string }): CommandOutput {
  const reason = parseInput(Reason, options.reason, '--reason');
  const { root, suite } = loadGoldenSet(findSuite('.', options.suite));
  const { config, revealed } = suite;
  const heldOut = suite.cases.filter(({ id }) => isHeldOut(id, { share: config.held_out_share, revealed: [] }));
  const byHandle = groupBy(heldOut, ({ id }) => heldOutHandle(id));

  const unknown = handles.filter((handle) => !byHandle.has(handle));
  if (unknown.length > 0) {
    throw new InputError(
      `No held-out case has the handle ${stripControls(unknown.join(', '))}. Copy it from the gate's report.`,
    );
  }
  const cases = [...new Set(handles)].flatMap((handle) => byHandle.get(handle) ?? []);
  const notMustPass = cases.filter(({ category }) => mustPassFloor(config.gate, category) === undefined);
  if (notMustPass.length > 0) {
    const named = notMustPass.map(({ id }) => heldOutHandle(id)).join(', ');
    throw new RefusedError(
      `Only a must-pass category's cases can be revealed, and a tolerance category holds ${named}. Nothing was revealed.`,
    );
  }

  const record = caseLogFile('revealed', config.suite);
  const [by, at] = [options.by?.trim() || currentUser(root), new Date().toISOString()];
  appendRows(
    resolve(root, record),
    cases.flatMap(({ id }) => (revealed.includes(id) ? [] : { id, reason, by, at })),
  );
  const text = paragraphs(
    ...cases.map((goldenCase) => [
      `${heldOutHandle(goldenCase.id)}:`,
      ...JSON.stringify(goldenCase, null, 2).split('\n').map(stripControls),
    ]),
    [`Recorded in ${record}; commit it. A revealed case is no longer held out.`],
  );
  return {
    json: { revealed: cases.map((goldenCase) => ({ handle: heldOutHandle(goldenCase.id), case: goldenCase })), record },
    text: text.join('\n'),
  };
}

function currentUser(cwd: string): string {
  const git = spawnSync('git', ['config', 'user.email'], { cwd, encoding: 'utf8' });
  return (git.status === 0 && git.stdout.trim()) || process.env.USER || process.env.USERNAME || 'unknown';
}
