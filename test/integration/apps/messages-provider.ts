import { hash } from 'node:crypto';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { eventStream } from '../../support/events.ts';
import { messagesEvents } from '../../support/messages-events.ts';
import { scriptedProvider } from '../../support/provider.ts';
import { type Message, Refusal, type Reply, type Request, type simulatedProvider } from './provider.ts';

// A provider for Anthropic Messages that is as strict as the real one. It shares no code with the product.

// oxlint-disable-next-line typescript/no-explicit-any -- It is whatever JSON a client sent.
type Json = any;

const FIELDS = {
  request:
    'model messages max_tokens system tools tool_choice stop_sequences stream thinking output_config metadata cache_control',
  message: 'role content',
  tool: 'name description input_schema strict cache_control',
  text: 'type text citations cache_control',
  thinking: 'type thinking signature',
  tool_use: 'type id name input cache_control',
  tool_result: 'type tool_use_id content is_error cache_control',
};

/** Each version, with the parameters that only it takes. */
const VERSIONS = { '2023-06-01': 'temperature top_p top_k', '2026-10-21': '' };

export const messagesProvider: typeof simulatedProvider = async (models, judge) => {
  const answered: Request[] = [];
  const refused: string[] = [];
  let serial = 0;

  const server = await scriptedProvider((call, response) => {
    const { body, headers, url } = call;
    if (url !== '/v1/messages') return sendError(response, 404, 'not_found_error', 'Not found');
    try {
      checkFields(body, headers);
      checkOrder(body.messages);
      checkThinking(body);
      const verdict = judge(call);
      if (verdict !== undefined) return send(response, body, [{ type: 'text', text: verdict }]);
      if (!models[body.model]) return sendError(response, 404, 'not_found_error', `model: ${body.model}`);
      const request = requestOf(body);
      const reply = models[body.model](request);
      answered.push(request);
      return send(response, body, blocksFor(body, reply, `toolu_${++serial}`));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refused.push(error.message);
      return sendError(response, 400, 'invalid_request_error', error.message);
    }
  });
  return { url: server.url.replace(/\/v1$/, ''), close: server.close, answered, refused, shortIds: new Set() };
};

const JSON_TYPE = { 'content-type': 'application/json' };

function sendError(response: ServerResponse, status: number, type: string, message: string): undefined {
  response.writeHead(status, JSON_TYPE).end(JSON.stringify({ type: 'error', error: { type, message } }));
}

function send(response: ServerResponse, { model, stream }: Json, content: Json[]): undefined {
  const stop_reason = content.at(-1).type === 'tool_use' ? 'tool_use' : 'end_turn';
  const usage = { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 20 };
  const whole = { id: 'msg_1', type: 'message', role: 'assistant', model, content, stop_reason, usage };
  if (stream) eventStream(response).end(messagesEvents(whole));
  else response.writeHead(200, JSON_TYPE).end(JSON.stringify(whole));
}

function blocksFor(body: Json, { text, call, reasoning = 'That is simple.' }: Reply, id: string): Json[] {
  const signature = signatureOf(body, body.messages.length, reasoning);
  return [
    body.thinking && { type: 'thinking', thinking: reasoning, signature },
    text && { type: 'text', text },
    call && { type: 'tool_use', id, name: call[0], input: call[1] },
  ].filter(Boolean);
}

const blocksOf = (content: Json = []): Json[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;
const ofType = (type: string, content: Json) => blocksOf(content).filter((block) => block.type === type);
const textOf = (content: Json) =>
  ofType('text', content)
    .map(({ text }) => text)
    .join('\n');

/** It binds the thinking to the model, and to all that came before it but the cache's breakpoints and other thinking. */
function signatureOf({ model, system, tools = [], messages }: Json, at: number, thinking: string) {
  const said = ({ text, id, input, tool_use_id, content }: Json) => [text, id, input, tool_use_id, textOf(content)];
  const history = messages.slice(0, at).map(({ content }: Json) =>
    blocksOf(content)
      .filter(({ type }) => type !== 'thinking')
      .map(said),
  );
  const toolNames = tools.map(({ name }: Json) => name);
  return hash('sha256', JSON.stringify([model, textOf(system), toolNames, history, thinking]), 'base64');
}

function checkFields(body: Json, headers: IncomingHttpHeaders) {
  const only = (fields: string | undefined, value: object) => {
    const unknown = Object.keys(value).find((name) => !fields?.split(' ').includes(name));
    if (unknown) throw new Refusal(`${unknown}: Extra inputs are not permitted`);
  };
  const version = String(headers['anthropic-version']);
  if (!(version in VERSIONS)) throw new Refusal('anthropic-version: header is required');
  only(`${FIELDS.request} ${VERSIONS[version]}`, body);
  if (!(body.max_tokens > (body.thinking?.budget_tokens ?? 0)))
    throw new Refusal('max_tokens: Field required, and it must be greater than `thinking.budget_tokens`');
  for (const tool of body.tools ?? []) {
    only(FIELDS.tool, tool);
    if (tool.input_schema?.type !== 'object') throw new Refusal('tools: input_schema.type: Field required');
  }
  for (const message of [{ content: body.system }, ...body.messages]) {
    only(FIELDS.message, message);
    if (message.content === null || message.content?.length === 0) throw new Refusal('messages: content is empty');
    for (const block of blocksOf(message.content)) only(FIELDS[block.type], block);
  }
}

function checkOrder(messages: Json[]) {
  for (const [at, { role, content }] of messages.entries()) {
    const [before, after] = [messages[at - 1], messages[at + 1]];
    if (!['user', 'assistant', 'system'].includes(role)) throw new Refusal(`messages: Unexpected role "${role}"`);
    if (role === 'system' && (before?.role !== 'user' || after?.role === 'user'))
      throw new Refusal('messages: Use the top-level `system` parameter for instructions that open a conversation');
    const calls = ofType('tool_use', before?.content).map(({ id }) => id);
    const leading = blocksOf(content).slice(0, calls.length);
    const allAnswered = calls.every((id) => leading.some(({ tool_use_id }) => tool_use_id === id));
    if (!allAnswered || ofType('tool_result', content).length !== calls.length)
      throw new Refusal(`messages.${at}: Each \`tool_use\` needs its \`tool_result\` at the start of the next message`);
  }
  if (messages.at(-1).role === 'assistant') throw new Refusal('The conversation must end with a user message');
}

const isQuestion = ({ role, content }: Json) => role === 'user' && ofType('tool_result', content).length === 0;

function checkThinking(body: Json) {
  for (const [at, { content }] of body.messages.entries()) {
    if (ofType('thinking', content).some(({ thinking, signature }) => signature !== signatureOf(body, at, thinking)))
      throw new Refusal(`messages.${at}.content.0: Invalid \`signature\` in \`thinking\` block`);
  }
  const first = blocksOf(body.messages[body.messages.findLastIndex(isQuestion) + 1]?.content)[0];
  if (body.thinking?.type === 'enabled' && first && first.type !== 'thinking')
    throw new Refusal(`Expected \`thinking\` or \`redacted_thinking\`, but found \`${first.type}\``);
}

function requestOf(body: Json): Request {
  const messages: Message[] = body.messages.flatMap(({ role, content }: Json) => {
    const results = ofType('tool_result', content);
    if (results.length > 0)
      return results.map((one) => ({ role: 'tool', text: textOf(one.content), calls: [], callId: one.tool_use_id }));
    const calls = ofType('tool_use', content).map(({ id, name, input }) => ({ id, name, args: input }));
    return { role, text: textOf(content), calls, reasoning: ofType('thinking', content)[0]?.thinking };
  });
  const asked = messages.findLastIndex(({ role }) => role === 'user');
  const turn = messages.slice(asked + 1);
  const results = turn
    .flatMap(({ calls }) => calls)
    .map(({ id, name }) => [name, turn.find(({ callId }) => callId === id)?.text]);
  return {
    api: 'messages',
    model: body.model,
    instructions: textOf(body.system),
    tools: (body.tools ?? []).map(({ name }: Json) => name),
    messages,
    question: messages[asked].text,
    results: Object.fromEntries(results),
    body,
  };
}
