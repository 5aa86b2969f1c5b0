import { describe, expect, test } from 'vitest';
import { applyRelease, RouteClient } from '../../../client/index.ts';
import { chatOf, clientOf, EQUAL, OLD, right, type Setting, system, useChangeover, user, wrong } from './harness.ts';
import type { Model } from './provider.ts';

const connect = useChangeover();

const TEMPLATE = 'You help shoppers. Today is {{date}}.\nAnswer from this text: {{context}}';
const FIXED = 'You help shoppers, in plain words. Today is {{date}}.\nAnswer from this text: {{context}}';

const fill = (template: string, n: number) =>
  template.replace('{{date}}', '2026-11-02').replace('{{context}}', `Kettle ${n} is in stock.`);

const TEMPLATED = {
  config: { prompt: 'prompts/system.md' },
  files: { 'prompts/system.md': TEMPLATE },
  cases: { vars: { date: '2026-10-01', context: 'Lamps are in stock.' } },
};

const needsTheFix: Model = (request) => (request.instructions.includes('in plain words') ? right(request) : wrong());

const asking = (n: number) => user(`Is kettle ${n} in stock?`);

const fillsItself: Setting['visit'] = ({ id, n }, app) => chatOf(app, id)([system(fill(TEMPLATE, n)), asking(n)]);

describe('prompts', () => {
  test('every replay holds the new prompt, when the app fills in the route client’s template', async () => {
    const app = await connect({
      ...TEMPLATED,
      models: { [OLD]: right, [EQUAL]: needsTheFix },
      async visit({ id, n }, { apiUrl: url, apiKey: token, model: suite, providerUrl }) {
        const routes = new RouteClient({ url, token, suite, fallback: { model: OLD, prompt: TEMPLATE } });
        const { release } = await routes.assign(id);
        const request = applyRelease(release, { messages: [system(fill(release.prompt ?? '', n)), asking(n)] });
        const { choices } = await clientOf({ baseURL: providerUrl, apiKey: 'none' }).chat.completions.create(request);
        const conversation = { id, model: release.model, messages: [...request.messages, choices[0].message] };
        await fetch(`${url}/api/traffic`, {
          method: 'POST',
          headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
          body: JSON.stringify({ suite, conversations: [conversation] }),
        });
      },
    });
    await app.serve(8);
    expect((await app.rollOut(EQUAL, { through: 'shadow', prompt: FIXED })).outcome).toMatch(/^shadow pass/);
    const replays = app.provider.answered.filter(
      ({ model, question }) => model === EQUAL && question.includes('kettle'),
    );
    expect(replays.map(({ instructions }) => instructions).sort()).toEqual(
      Array.from({ length: 8 }, (_, n) => fill(FIXED, n)),
    );
  });

  test('a template is never sent unfilled, by the suite or to a live call with no system message', async () => {
    const app = await connect({ ...TEMPLATED, models: { [OLD]: right, [EQUAL]: right }, visit: fillsItself });
    // Whether this call is answered or refused, the provider must not be sent the braces.
    await chatOf(app.connection, 'bare')([asking(0)]).catch(() => {});
    expect((await app.rollOut(EQUAL, { through: 'suite' })).outcome).toMatch(/^suite pass/);

    const sent = app.provider.answered.map(({ instructions }) => instructions);
    expect(sent.filter((instructions) => instructions.includes('{{'))).toEqual([]);
    expect(sent).toContain('You help shoppers. Today is 2026-10-01.\nAnswer from this text: Lamps are in stock.');
  });

  test('a new prompt with a variable that nothing fills is refused at the start', async () => {
    const app = await connect({ ...TEMPLATED, models: { [OLD]: right }, visit: fillsItself });
    await app.serve(8);
    const prompt = `${TEMPLATE}\nThe shopper is {{shopper}}.`;
    await expect(app.rollOut(undefined, { through: 'suite', prompt })).rejects.toThrow(/shopper/);
  });

  test('a rollback gives the old prompt again, though the app now builds the new one', async () => {
    const app = await connect({ ...TEMPLATED, models: { [OLD]: right, [EQUAL]: needsTheFix }, visit: fillsItself });
    await app.serve(8);
    const { outcome, view } = await app.rollOut(EQUAL, { prompt: FIXED });
    expect(outcome).toBe('switched');
    await app.rollBack(view.id);
    const sent = await app.sentDuring(() => chatOf(app.connection, 'later')([system(fill(FIXED, 77)), asking(77)]));
    expect(sent.filter(({ question }) => question.includes('77'))).toMatchObject([
      { model: OLD, instructions: fill(TEMPLATE, 77) },
    ]);
  });

  test('a new prompt that the app overrides in 99% of requests is inconclusive, and the approver sees why', async () => {
    const app = await connect({
      config: { prompt: 'prompts/system.md' },
      files: { 'prompts/system.md': 'You help shoppers.' },
      models: { [OLD]: right },
      visit: ({ id, n }, connection) =>
        chatOf(connection, id)([...(n > 0 ? [system('Sell kettles.')] : []), asking(n)]),
    });
    await app.serve(100);
    const course = { through: 'shadow', prompt: 'You help shoppers, in plain words.' } as const;
    const { outcome, view, warnings } = await app.rollOut(undefined, course);
    expect(outcome).toMatch(/^shadow inconclusive, blocked: .*prompt/);
    expect(warnings.join('\n')).toContain('prompt');
    for (const warning of warnings) expect(JSON.stringify(view)).toContain(JSON.stringify(warning).slice(1, -1));
  });
});
