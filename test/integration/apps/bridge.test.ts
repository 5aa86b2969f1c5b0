import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Connection, clientOf, EQUAL, OLD, right, useChangeover, user, wrong } from './harness.ts';
import { type Model, onlyOnResponses } from './provider.ts';

const connect = useChangeover();

const GET_ORDER = {
  name: 'get_order',
  description: 'The status of an order.',
  parameters: { type: 'object', properties: { id: { type: 'string' }, detail: { type: 'boolean' } } },
};

const clerk: Model = (request) => {
  const { tools, results, question } = request;
  if (!tools.includes('get_order')) return wrong('I cannot look that up.');
  if (!results.get_order) return { reasoning: 'A tool is needed.', call: ['get_order', { id: question }] };
  return right(request, `I have looked it up for you, and its record says: ${results.get_order}`);
};

/** The app runs its tools with the client's own streaming helper. */
async function ask(app: Connection, id: string, params: object) {
  const runner = clientOf(app, id).chat.completions.runTools({
    model: app.model,
    stream: true,
    messages: [user(`Where is the order of ${id}?`)],
    tools: [{ type: 'function', function: { ...GET_ORDER, parse: JSON.parse, function: () => 'shipped' } }],
    ...params,
  });
  const pieces: string[] = [];
  runner.on('content', (piece) => pieces.push(piece));
  await runner.done();
  return pieces;
}

function editJson(path: string, edit: (content: Record<string, Record<string, object>>) => unknown) {
  const content = JSON.parse(readFileSync(path, 'utf8'));
  edit(content);
  writeFileSync(path, JSON.stringify(content));
}

test('an app on Chat Completions is told what a Responses-only model needs, and then switches to it unchanged', async () => {
  const params = { seed: 7, store: true, max_tokens: 200 };
  const app = await connect({
    models: { [OLD]: clerk, [EQUAL]: onlyOnResponses(clerk) },
    config: { tools: 'tools.yaml', request: { max_tokens: 200 } },
    files: { 'tools.yaml': JSON.stringify([{ ...GET_ORDER, effect: 'read' }]) },
    cases: { tool_results: [{ name: 'get_order', result: 'shipped' }] },
    visit: ({ id }, connection) => ask(connection, id, params),
  });
  const configure = async (settings: object) => {
    editJson(join(app.root, 'config/models.yaml'), ({ models }) => Object.assign(models[EQUAL], settings));
    expect(await app.changeover('apply')).toMatchObject({ code: 0 });
  };
  await app.serve(10);
  expect((await app.dryRun(EQUAL)).preview?.trial).toMatchObject({
    outcome: 'failed',
    because: expect.stringContaining(`Set "api: responses" for ${EQUAL}`),
  });

  await configure({ api: 'messages' });
  await expect(app.dryRun(EQUAL)).rejects.toThrow('must be called on Messages, and the app speaks Chat Completions');

  await configure({ api: 'responses' });
  const uncarried = /In 10 of the last 10 conversations the app sends seed, store, .*drop: \[seed, store\]/;
  await expect(app.rollOut(EQUAL)).rejects.toThrow(uncarried);
  expect((await app.changeover('check')).stdout.replace(/\s+/g, ' ')).toMatch(uncarried);

  await configure({ params: { drop: ['seed', 'store'] } });
  const refusedBefore = app.provider.refused.length;
  const { outcome, view } = await app.rollOut(EQUAL);
  expect(outcome).toBe('switched');
  await app.routed();
  const pieces = await ask(app.connection, 'after', params);
  expect(pieces.length).toBeGreaterThan(1);
  expect(pieces.join('')).toBe('Of course. I have looked it up for you, and its record says: shipped');
  expect(app.provider.refused.slice(refusedBefore)).toEqual([]);

  // The suite, the shadow, the probes and the gateway all sent the same kind of request.
  const sent = app.provider.answered.filter(({ model, tools }) => model === EQUAL && tools.length > 0);
  expect(sent.some(({ question, results }) => question.startsWith('Golden') && results.get_order)).toBe(true);
  for (const { body } of sent) {
    expect(body).toMatchObject({ store: false, max_output_tokens: 200, tools: [{ ...GET_ORDER, strict: false }] });
    expect(JSON.stringify(body.input)).not.toContain('reasoning');
  }

  // The live release could not take the suite's requests if they had a parameter that it does not drop.
  editJson(join(app.root, 'evals/app.yaml'), ({ request }) => Object.assign(request, { stop: ['END'] }));
  expect((await app.changeover('apply')).stderr).toMatch(/do not suit the live release.*stop/s);
  await app.rollBack(view.id);
  expect((await ask(app.connection, 'back', params)).join('')).toMatch(/^I have looked/);
});
