import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jsonLines } from '../../support/cli.ts';
import { projectInProcess } from '../../support/in-process-cli.ts';
import { CALIBRATED, calibrationSet, commitAll, JUDGE, NEW, suiteFile } from '../../support/project.ts';
import { fail, taggedText, wordJudge } from '../../support/provider.ts';

const TRUSTED = calibrationSet({ bothPass: 150, bothFail: 34, missedFailures: 6, falseFailures: 10 });
const BLIND = calibrationSet({ bothPass: 160, bothFail: 20, missedFailures: 20 });

describe('calibration', () => {
  test('passes a judge that agrees on 184 of 200 and catches 34 of 40 failures', async () => {
    const { code, json } = await (await projectInProcess(CALIBRATED, TRUSTED)).run('calibrate --json');
    expect([code, json.disagreements.length]).toEqual([0, 16]);
    expect(json).toMatchObject({
      verdict: 'pass',
      agreement: 0.92,
      failRecall: 0.85,
      kappa: expect.closeTo(0.759, 3),
      intervals: { agreement: [expect.closeTo(0.874, 3), expect.closeTo(0.95, 3)] },
      categories: { allergens: { confusion: { bothPass: 75, bothFail: 17, missedFailures: 3, falseFailures: 5 } } },
    });
  });

  test('refuses one that agrees on 180 of 200 and misses half the failures, and the gate does not go on with it', async () => {
    const shop = await projectInProcess(CALIBRATED, BLIND);
    expect(await shop.run('calibrate --json')).toMatchObject({
      code: 1,
      json: {
        verdict: 'fail',
        agreement: 0.9,
        failRecall: 0.5,
        problems: [expect.stringContaining('catches 20 of 40')],
      },
    });
    expect(await shop.run(`gate --candidate ${NEW} --json`)).toMatchObject({
      code: 3,
      json: { ship: false, calibration: { verdict: 'fail' }, findings: [{ permanent: true }] },
      calls: { old: 0, new: 0, judge: 0 },
    });
    expect((await shop.run('check')).stdout).toContain('failed its last calibration');
  });

  test('is inconclusive when the judge is down, or the set has no failure to catch', async () => {
    const down = await projectInProcess(CALIBRATED, TRUSTED);
    down.models[JUDGE] = (_call, response) => fail(response, 401);
    expect(await down.run('calibrate --json')).toMatchObject({
      code: 3,
      json: { unscored: 200, agreement: null },
      calls: { judge: 1 },
    });
    expect((await (await projectInProcess(CALIBRATED, calibrationSet({ bothPass: 20 }))).run('calibrate')).code).toBe(
      3,
    );
  });

  test("runs before the gate, and again when the judge, a rubric's text or the set changes, or after a month", async () => {
    const shop = await projectInProcess(CALIBRATED, TRUSTED);
    shop.models['judge-2026-12'] = wordJudge;
    const regradedAfter = async (files: Record<string, string>) => {
      shop.write(files);
      expect((await shop.run(`gate --candidate ${NEW}`)).code).toBe(0);
      return shop.provider.calls.filter((call) => taggedText(call, 'user')?.startsWith('Question')).length;
    };
    expect(await regradedAfter({})).toBe(200);
    expect(await regradedAfter({})).toBe(0);
    expect(await regradedAfter({ 'evals/rubrics/delivery.md': 'CORRECT: it is exactly right.' })).toBe(100);
    expect(
      await regradedAfter(calibrationSet({ bothPass: 150, bothFail: 34, missedFailures: 6, falseFailures: 11 })),
    ).toBe(1);

    const cache = join(shop.root, '.changeover/cache/v1');
    for (const file of readdirSync(cache).map((name) => join(cache, name))) {
      writeFileSync(file, readFileSync(file, 'utf8').replace(/(?<="month.0",)\d+/, `${Date.now() - 31 * 86_400_000}`));
    }
    expect(await regradedAfter({})).toBe(201);
    expect(await regradedAfter(suiteFile({ judge: { ...CALIBRATED.judge, model: 'judge-2026-12' } }))).toBe(201);
  });
});

test('`check` reports the red flags that files can show', async () => {
  const shop = await projectInProcess(
    { categories: ['allergens'], gate: {}, judge: { model: 'old-2025-01' } },
    { 'evals/cases/all.jsonl': jsonLines([{ id: 'a', category: 'allergens', input: 'Nuts?' }]) },
  );
  commitAll(shop.root);
  const longAgo = { ...process.env, GIT_COMMITTER_DATE: new Date(Date.now() - 100.5 * 86_400_000).toISOString() };
  execFileSync(
    'git',
    ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '--amend', '--no-edit', '--no-gpg-sign'],
    { cwd: shop.root, env: longAgo },
  );
  const { code, json, calls } = await shop.run('check --json');
  const flags = [
    /One overall pass rate/,
    /not changed for 100 days/,
    /no held-out slice/,
    /judge is uncalibrated/,
    /same family/,
  ];
  expect([code, calls.old, json.suites[0].warnings]).toEqual([0, 0, flags.map((flag) => expect.stringMatching(flag))]);

  shop.write(suiteFile({ assistant_model: 'large-latest' }));
  expect(await shop.run('check')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('large-latest is an alias'),
  });
  shop.write({ ...suiteFile(CALIBRATED), ...TRUSTED });
  expect((await shop.run('check')).stdout).toContain('No calibration is stored here for this judge');
});

describe.skipIf(!process.env.RECORDED_DATA)('replaying real judges', () => {
  const recorded = (path: string) =>
    readFileSync(join(process.env.RECORDED_DATA ?? '', path), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const said = (call, tag: string) => taggedText(call, tag)?.replace(/^<\w+-\w+>\n|\n<\/\w+-\w+>$/g, '');

  test.for([
    ['gpt-4-direct', { wins: 339, ties: 30, losses: 50 }],
    ['gpt-3.5-turbo-0301-direct', { wins: 113, ties: 177, losses: 129 }],
  ] as const)('%s prefers the answer that people did as often as was recorded', async ([judge, score]) => {
    const pairs = recorded('pairwise/pairs.jsonl');
    const replies = new Map(recorded(`pairwise/judge-${judge}.jsonl`).map((row) => [row.id, row]));
    const byMaterial = new Map(
      pairs.flatMap(({ id, prompt, output1, output2 }) => [
        [JSON.stringify([prompt, output1, output2]), replies.get(id).forward.text],
        [JSON.stringify([prompt, output2, output1]), replies.get(id).swapped.text],
      ]),
    );
    const rows = pairs.map((pair) => ({
      id: pair.id,
      category: pair.category,
      input: pair.prompt,
      candidate: pair[`output${pair.gold}`],
      baseline: pair[`output${3 - pair.gold}`],
    }));
    const shop = await projectInProcess({}, { 'pairs.jsonl': jsonLines(rows) });
    shop.models[JUDGE] = (call) => {
      const reply = byMaterial.get(
        JSON.stringify(['conversation', 'answer_a', 'answer_b'].map((tag) => said(call, tag))),
      );
      return JSON.stringify({
        winner: /^\s*Output \(a\)/m.test(reply) ? 'A' : /^\s*Output \(b\)/m.test(reply) ? 'B' : undefined,
        reason: reply,
      });
    };
    expect(await shop.run('compare pairs.jsonl --json')).toMatchObject({
      code: 0,
      json: { ...score, unscored: 0 },
      calls: { judge: 838 },
    });
  });

  test.for([
    ['gpt-4', { bothPass: 675, bothFail: 579, missedFailures: 86, falseFailures: 138 }, [10, 0.848, 0.696, 0.871]],
    [
      'text-davinci-003',
      { bothPass: 666, bothFail: 580, missedFailures: 93, falseFailures: 149 },
      [0, 0.837, 0.674, 0.862],
    ],
  ] as const)('%s has the recorded confusion table', async ([judge, confusion, [unscored, ...rates]]) => {
    const answers = recorded('calibration/answers.jsonl');
    const replies = new Map(
      answers.map(({ prompt, answer, judges }) => [JSON.stringify([prompt, answer]), judges[judge].text]),
    );
    const rows = answers.map(({ id, prompt, answer, references, human }) => ({
      id,
      category: 'delivery',
      input: prompt,
      answer,
      reference: references.join('; '),
      label: human,
    }));
    const shop = await projectInProcess(CALIBRATED, { 'evals/calibration.jsonl': jsonLines(rows) });
    shop.models[JUDGE] = (call) => {
      const reply = replies.get(JSON.stringify([said(call, 'conversation'), said(call, 'answer')]));
      const verdict = { yes: 'PASS', no: 'FAIL' }[/[a-z]+/.exec(reply.toLowerCase())?.[0] ?? ''];
      return verdict ? JSON.stringify({ CORRECT: { verdict, reason: reply } }) : reply;
    };
    const [agreement, kappa, failRecall] = rates.map((rate) => expect.closeTo(rate, 3));
    expect((await shop.run('calibrate --json')).json).toMatchObject({
      verdict: 'fail',
      confusion,
      unscored,
      agreement,
      kappa,
      failRecall,
    });
  });
});
