import { expect, test } from 'vitest';
import { Suite } from '../../../project/schema/suite.ts';
import { readStoredConfig, readStoredSuite } from '../../../store/suites/stored-config.ts';
import { contentHash } from '../../../util/hash.ts';
import { smallSuite } from '../../support/suite.ts';

const BASE_URL = 'http://127.0.0.1:9/v1';
const suite = smallSuite(
  BASE_URL,
  {
    judge: { model: 'judge-2026-06', rubric_version: 3, calibration: { set: 'labels.jsonl' } },
    traffic: { settle: ' 90 M ' },
  },
  {
    tools: [{ name: 'refund' }],
    models: { providers: { own: { base_url: BASE_URL } }, models: { old: { params: {} } } },
  },
);
const asStored = (value: unknown) => JSON.parse(JSON.stringify(value));

function pathsIn(value: unknown, path: string[] = []): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [
    ...(Array.isArray(value) ? [] : [[...path, key]]),
    ...pathsIn(item, [...path, key]),
  ]);
}

test('a whole suite reads as it was stored, so its version id stays the same', () => {
  expect(JSON.stringify(readStoredSuite(asStored(suite)))).toBe(JSON.stringify(suite));
  expect(contentHash(readStoredSuite(asStored(suite)))).toBe(contentHash(Suite.parse(asStored(suite))));
});

test('a suite that lacks any one key reads as its schema would parse it', () => {
  const compared: string[] = [];
  for (const path of pathsIn(asStored({ ...suite, cases: suite.cases.slice(0, 1) }))) {
    const older = asStored(suite);
    delete path.slice(0, -1).reduce((value, key) => value[key], older)[path.at(-1) ?? ''];
    const parsed = Suite.safeParse(older);
    if (!parsed.success) continue;
    expect({ path, suite: readStoredSuite(older) }).toEqual({ path, suite: parsed.data });
    compared.push(path.join('.'));
  }
  expect(compared).toEqual(
    expect.arrayContaining([
      'config.rollout',
      'config.rollout.canary.rule_out.final',
      'config.judge.calibration.min_agreement',
      'models.models.old.params.drop',
      'tools.0.effect',
    ]),
  );
});

test('a value that this version would refuse, or a key that it does not know, is kept', () => {
  const stored = { ...asStored(suite.config), runs_per_case: 1000, added_later: true };
  expect(readStoredConfig(stored)).toEqual(stored);
});
