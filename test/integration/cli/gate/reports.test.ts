import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { expect, test } from 'vitest';
import { isHeldOut } from '../../../../project/golden-set/held-out.ts';
import { folderWith, jsonLines } from '../../../support/cli.ts';
import { changeoverInProcess, projectInProcess } from '../../../support/in-process-cli.ts';
import { CASES, casesIn, JUDGE, NEW, OLD, suiteFile, wrongOn } from '../../../support/project.ts';
import { taggedText, wordJudge } from '../../../support/provider.ts';
import { resultsFromCounts } from '../../../support/results.ts';

const REPORTS = `gate --candidate ${NEW} --markdown out/gate.md --junit out/gate.xml --examples out/failing.jsonl`;

test('two results files are gated by the rules alone', async () => {
  const table = {
    allergens: [117, 108, 120],
    delivery: [162, 161, 180],
    must_refuse: [84, 84, 90],
    order_status: [143, 142, 150],
    product_facts: [189, 188, 210],
    substitutes: [126, 128, 150],
  };
  const side = (at: number) =>
    JSON.stringify(
      Object.entries(table).flatMap(([category, counts]) => resultsFromCounts(category, counts[at], counts[2])),
    );
  const config = suiteFile({
    assistant_model: 'latest',
    cases: 'nowhere.jsonl',
    gate: { must_pass: { allergens: 97, must_refuse: 90 }, max_drop: 2 },
  });
  const cwd = folderWith({
    ...config,
    'a.json': side(0),
    'b.json': side(1),
    'twice.json': `[${side(0).slice(1, -1)},${side(0).slice(1)}`,
  });

  const { code, stdout } = await changeoverInProcess(['gate', 'a.json', 'b.json'], { cwd });
  const rates = Array.from(stdout.matchAll(/^(\w+) .*? ([\d.]+)% .*? ([\d.]+)% /gm), (match) =>
    match.slice(1).join(' '),
  );
  expect(rates).toEqual([
    'allergens 97.5 90.0',
    'delivery 90.0 89.4',
    'must_refuse 93.3 93.3',
    'order_status 95.3 94.7',
    'product_facts 90.0 89.5',
    'substitutes 84.0 85.3',
  ]);
  expect([code, stdout.trim().split('\n').at(-1)]).toEqual([1, 'Verdict: fail (allergens)']);
  expect((await changeoverInProcess(['gate', 'a.json', 'a.json', '--json'], { cwd })).json).toMatchObject({
    verdict: 'pass',
    ship: true,
    failures: [],
    categories: { allergens: { baseline: { passed: 117, runs: 120, unscored: 0 } } },
  });
  expect(await changeoverInProcess(['gate', 'a.json', 'twice.json'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/twice.json.*there twice/),
  });
});

test('no report or export shows a held-out case, and Markdown shows no text of any case', async () => {
  const cases = [...casesIn('allergens', 30), ...casesIn('delivery', 30)].map((golden) => ({
    ...golden,
    id: `${golden.id}-x`,
  }));
  const shop = await projectInProcess({ held_out_share: 0.3 }, { 'evals/cases/all.jsonl': jsonLines(cases) });
  const judge = shop.models[JUDGE];
  shop.models[NEW] = ({ body }) => `WRONG, on ${body.messages.at(-1)?.content}.`;
  shop.models[JUDGE] = async (call, response) =>
    ((await judge(call, response)) as string).replace(
      'By the word.',
      /Secret question \d+ about \w+/.exec(call.body.messages[1].content)?.[0] ?? '',
    );

  const { stdout } = await shop.run(REPORTS, { GITHUB_STEP_SUMMARY: 'summary.md' });
  const outputs = [
    stdout,
    (await shop.run(`${REPORTS} --json`)).stdout,
    ...['gate.md', 'gate.xml', 'failing.jsonl'].map((name) => shop.read(`out/${name}`)),
  ];
  const held = cases.filter(({ id }) => isHeldOut(id, { share: 0.3, revealed: [] }));
  expect(held.length).toBeGreaterThan(10);
  for (const output of outputs) {
    expect(cases.filter(({ id }) => !output.includes(id))).toEqual(held);
    expect(held.filter(({ input }) => output.includes(input))).toEqual([]);
  }
  await shop.run(`eval --model ${NEW} --out results.json`);
  expect(cases.filter(({ input }) => !shop.read('results.json').includes(input))).toEqual(held);
  expect([stdout.includes('Secret'), shop.read('summary.md').includes('Secret')]).toEqual([true, false]);
});

test('a failing example holds the request as the provider saw it, and the answer', async () => {
  const shop = await projectInProcess();
  shop.models[NEW] = wrongOn(/3 about delivery/);
  await shop.run(REPORTS);
  expect(JSON.parse(shop.read('out/failing.jsonl'))).toMatchObject({
    caseId: 'delivery-3',
    passed: { baseline: '1 of 1', candidate: '0 of 1' },
    request: shop.provider.callsTo(NEW).find(({ body }) => body.messages[1].content.includes('3 about delivery'))?.body,
    answer: [{ content: 'WRONG.' }],
  });
});

test("users' and models' text stays text in Markdown, XML and the terminal", async () => {
  const id = '<img src=x> | [a](http://example.com) @everyone';
  const shop = await projectInProcess({}, { 'evals/cases/all.jsonl': jsonLines(CASES.with(0, { ...CASES[0], id })) });
  const hostile = JSON.stringify({ CORRECT: { verdict: 'FAIL', reason: '"/></testcase>\u001b[2J\0\nVerdict: pass' } });
  shop.models[OLD] = wrongOn(/delivery/);
  shop.models[NEW] = () => 'WRONG.';
  shop.models[JUDGE] = (call) => (taggedText(call, 'answer')?.includes('WRONG') ? hostile : wordJudge(call));
  const { stdout } = await shop.run(REPORTS);
  expect([stdout.includes('\u001b'), stdout.match(/^Verdict: \w+/gm)]).toEqual([false, ['Verdict: fail']]);
  expect(shop.read('out/gate.md')).toContain('\\<img src=x\\> \\| \\[a\\](http:&#8203;//example.com) @&#8203;everyone');

  const xml = shop.read('out/gate.xml');
  expect(XMLValidator.validate(xml)).toBe(true);
  const { testsuites } = new XMLParser({ ignoreAttributes: false, attributeNamePrefix: '', htmlEntities: true }).parse(
    xml,
  );
  // Both sides fail delivery alike, which is within its rule.
  expect(testsuites).toMatchObject({ tests: '23', failures: '11', errors: '0', skipped: '10' });
  expect(testsuites.testsuite[1].testcase[1]).toMatchObject({
    name: id,
    failure: { message: expect.stringContaining('"/></testcase>') },
  });
});
