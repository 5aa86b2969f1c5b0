import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { cliAgainstServer } from '../../support/checked-project.ts';
import { folderWith, jsonLines } from '../../support/cli.ts';
import { type Script, scriptedProvider, toolCall } from '../../support/provider.ts';
import { RECORDED_DATA, recordedRows, recordedText } from '../../support/recorded.ts';
import { CATEGORIES } from '../../support/suite.ts';
import { SHORT_WAITS, startStory, startWorld, type World } from '../../support/world.ts';

const CONVERSATIONS = recordedRows('tools/conversations.jsonl');

/** Says what the agent said at the same point. The seed, which a replay passes on, tells it the conversation. */
function repeating(change: object): Script {
  return ({ body }) => {
    if (body.seed === undefined) return 'Right.';
    const step = body.messages.filter(({ role }) => role === 'assistant').length;
    const said = CONVERSATIONS[Number(body.seed)].messages.filter(({ role }) => role === 'assistant')[step];
    const tool_calls = said.tool_calls?.map(({ id, function: { name, arguments: args } }) =>
      toolCall(name, { ...JSON.parse(args), ...change }, id),
    );
    return { content: said.content, tool_calls };
  };
}

describe.skipIf(!RECORDED_DATA)('shadowing 200 conversations of an airline agent', () => {
  let world: World;
  beforeAll(async () => {
    world = await startWorld();
  });
  afterAll(() => world.stop());

  const calls = CONVERSATIONS.flatMap(({ id, messages }) =>
    messages.flatMap(({ tool_calls }) => tool_calls ?? []).map((call) => ({ id, ...call.function })),
  );

  async function shadowed(change: object) {
    const { system, tools, readTools, writeTools } = JSON.parse(recordedText('tools/agent.json'));
    vi.stubEnv('TOOLS_API_KEY', 'tools-key');
    const app = await scriptedProvider((_call, response) => void response.end('{"live":true}'));
    onTestFinished(app.close);
    const declared = tools.map(({ function: tool }) => ({
      ...tool,
      effect: readTools.includes(tool.name) ? 'read' : 'write',
      url: `${app.url}/${tool.name}`,
      api_key_env: 'TOOLS_API_KEY',
    }));
    const story = await startStory(world, {
      candidate: repeating(change),
      config: SHORT_WAITS,
      files: { prompt: system, tools: declared },
    });
    const rows = CONVERSATIONS.map((row, seed) => ({ ...row, category: CATEGORIES[seed % 2], params: { seed } }));
    const user = cliAgainstServer(world.url, world.tokens.shop, folderWith({ 'day.jsonl': jsonLines(rows) }));
    expect(await user('traffic', 'import', 'day.jsonl', '--suite', story.suite, '--json')).toMatchObject({
      json: { conversations: 200 },
    });
    story.models['old-2026-06'] = repeating({});
    await story.pass.suite();
    await story.decide('ana', 'approve', { step: 'suite' });
    const { gates } = await story.reaches('shadow', Object.keys(change).length > 0 ? 'blocked' : 'awaiting_approval');
    const { writes = [] } = await world.as('vic').report(story.id);
    const reached = app.calls.map(({ url, headers }) => ({ name: url.replace('/v1/', ''), headers }));
    const isWrite = ({ name }) => writeTools.includes(name);
    expect(reached.filter(isWrite)).toEqual([]);
    return { story, gate: gates.shadow, writes, reached, isWrite };
  }

  test('a candidate that repeats the recording diverges nowhere, and calls no tool', async () => {
    const { story, gate, writes, reached } = await shadowed({});
    expect(gate).toMatchObject({
      conversations: 200,
      divergences: 0,
      omittedWrites: 0,
      control: { delivery: { ties: 20, losses: 0 } },
    });
    expect([
      writes,
      reached,
      story.provider.callsTo('judge-2026-06').filter(({ body }) => /answer_a/.test(body.messages[1].content)),
    ]).toEqual([[], [], []]);
    expect(story.provider.callsTo('new-2026-10').filter(({ body }) => body.seed !== undefined)).toHaveLength(2454);
  });

  test('one that changes its arguments has every write reported, and every read run live', async () => {
    const { gate, writes, reached, isWrite } = await shadowed({ changed: true });
    const listed = (pairs: unknown[][]) => pairs.map((pair) => pair.join(' ')).sort();
    expect(gate).toMatchObject({ divergences: 298, omittedWrites: 0, findings: [{ topic: 'writes' }] });
    expect(listed(writes.map(({ conversation, name, summary }) => [conversation, name, summary]))).toEqual(
      listed(
        calls
          .filter(isWrite)
          .map(({ id, name }) => [id, name, `would have called ${name} with changed true, not nothing`]),
      ),
    );
    expect(reached).toHaveLength(866);
    expect(
      listed(reached.map(({ name, headers }) => [headers['x-conversation-id'], name, headers.authorization])),
    ).toEqual(listed(calls.filter((call) => !isWrite(call)).map(({ id, name }) => [id, name, 'Bearer tools-key'])));
  });
});
