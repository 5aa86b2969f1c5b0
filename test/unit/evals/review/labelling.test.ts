import { expect, test } from 'vitest';
import { finishedAuditResult } from '../../../../evals/review/audit.ts';
import { calibrationExport } from '../../../../evals/review/calibration-export.ts';
import {
  blindEntry,
  joinsLatestRound,
  type LabelTask,
  majorityLabel,
  roundProgress,
  taskStatus,
  tasksLeftFor,
} from '../../../../evals/review/labelling.ts';
import type { Call } from '../../../../traffic/call.ts';

/** "ana+ ben-" is a task that ana passed and ben failed. "deleted" marks one whose conversation is gone. */
function tasks(...specs: string[]): LabelTask[] {
  return specs.map((spec, at) => ({
    position: at + 1,
    conversationId: `c${at + 1}`,
    category: 'orders',
    judged: 'pass',
    labels: [...spec.matchAll(/(\w+)([+-])/g)].map(([, by, sign]) => ({ by, label: sign === '+' ? 'pass' : 'fail' })),
    readable: !spec.includes('deleted'),
  }));
}

// biome-ignore format: a table
test.for([
  // labels          needed  status        majority
  ['',               1,      'unlabelled', undefined],
  ['ana+',           1,      'done',       'pass'],
  ['ana-',           2,      'unlabelled', 'fail'],
  ['ana- ben-',      2,      'done',       'fail'],
  ['ana+ ben-',      1,      'split',      undefined],
  ['ana+ ben-',      2,      'split',      undefined],
  ['ana+ ben- cy-',  2,      'done',       'fail'],
  ['ana+ deleted',   1,      'done',       'pass'],
] as const)('a task with "%s" that needs %i is %s', ([spec, needed, status, majority]) => {
  const [task] = tasks(spec);
  expect([taskStatus(task, needed), majorityLabel(task)]).toEqual([status, majority]);
});

// biome-ignore format: a table
test.for([
  ['audit',       '',             true],
  ['audit',       'ben+',         false],
  ['audit',       'ben+ cy-',     true],
  ['calibration', 'ben+',         true],
  ['calibration', 'ana+',         false],
  ['calibration', 'ben+ cy+',     false],
  ['calibration', 'ben+ cy-',     true],
  ['calibration', 'ana+ ben-',    false],
  ['calibration', 'ben+ deleted', false],
] as const)('in a round for %s, a task with "%s" is offered to ana: %s', ([purpose, spec, offered]) => {
  expect(tasksLeftFor('ana', purpose, tasks(spec))).toHaveLength(offered ? 1 : 0);
});

// biome-ignore format: a table
test.for([
  ['calibration', ['ben+', ''],         true],
  ['calibration', ['ana+', ''],         true],
  ['calibration', ['', ''],             false],
  ['calibration', ['ana+', 'ben+ cy+'], false],
  ['calibration', [],                   false],
  ['audit',       ['ben+', ''],         false],
] as const)('asking for a new %s when the latest has %j, ana joins it: %s', ([purpose, specs, joins]) => {
  expect(joinsLatestRound('ana', purpose, tasks(...specs))).toBe(joins);
});

// biome-ignore format: a table
test.for([
  ['audit',       ['ana+', 'ben-'],      true],
  ['audit',       ['ana+', ''],          false],
  ['audit',       ['ana+', 'ana+ ben-'], false],
  ['audit',       [],                    false],
  ['calibration', ['ana+ ben+'],         false],
] as const)('a round for %s with %j has a result: %s', ([purpose, specs, hasResult]) => {
  const result = finishedAuditResult({ purpose, population: { pass: 90, fail: 10 } }, tasks(...specs));
  expect(result !== undefined).toBe(hasResult);
});

test("a round's progress is counted for the person who asks", () => {
  const round = tasks('', 'ana+', 'ben+', 'ana+ ben+', 'ben+ cy-');
  expect(roundProgress('ana', 'calibration', round)).toEqual({ tasks: 5, done: 1, split: 1, mine: 2, left: 3 });
  expect(roundProgress('ben', 'audit', round)).toEqual({ tasks: 5, done: 3, split: 1, mine: 3, left: 1 });
});

const question = { role: 'user', content: 'Where is my order?' } as const;
const reply = { role: 'assistant', content: 'On its way.' } as const;
const call: Call = {
  id: 'call',
  at: 0,
  source: 'json',
  complete: true,
  ending: 'answered',
  request: { messages: [question] },
  reply,
};

// biome-ignore format: a table
test.for([
  ['ana+ ben+',         2, { rows: [{ category: 'orders', input: [question], label: 'pass', labellers: 2 }] }],
  ['ana-',              1, { rows: [{ label: 'fail', labellers: 1 }] }],
  ['ana-',              2, { unlabelled: 1 }],
  ['',                  1, { unlabelled: 1 }],
  ['ana+ ben-',         1, { split: 1 }],
  ['ana+ ben+ deleted', 2, { gone: 1 }],
] as const)('exporting a task with "%s" when a row needs %i', ([spec, labellers, expected]) => {
  const [task] = tasks(spec);
  const conversations = new Map(task.readable ? [[task.conversationId, { calls: [call] }]] : []);
  const none = { rows: [], unlabelled: 0, split: 0, gone: 0 };
  expect(calibrationExport([task], labellers, conversations)).toMatchObject({ ...none, ...expected });
});

test('a labeller is shown nothing that tells which release answered', () => {
  const shown = { kind: 'opening', turn: 1, asked: [question], reply, ending: 'answered' } as const;
  const hidden = { id: 'call', model: 'new-2026-10', prompt: 'triage', covered: true, fault: 'timeout' } as const;
  expect(blindEntry({ ...shown, asked: [question], ...hidden })).toEqual(shown);
});
