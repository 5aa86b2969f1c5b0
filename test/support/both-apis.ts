import { randomUUID } from 'node:crypto';
import { DONE, delta, event, eventStream } from './events.ts';
import { fail, type ReceivedRequest, type Script, toolCall } from './provider.ts';

export interface ScriptedAnswer {
  text?: string;
  call?: [name: string, args: object];
  reasoning?: boolean;
}

const newId = (kind: string) => `${kind}_${randomUUID().slice(0, 8)}`;

/** A script that answers on Chat Completions or Responses, streamed or not. Like a real provider, it refuses ids that it did not issue. */
export function bothApisScript(answerTo: (call: ReceivedRequest) => ScriptedAnswer): Script {
  const issued = new Set<string>();
  return (call, response) => {
    const { body, url } = call;
    if (url.endsWith('/chat/completions')) {
      const { text = null, call: wanted } = answerTo(call);
      const tool_calls = wanted && [{ index: 0, ...toolCall(...wanted, newId('call')) }];
      if (!body.stream) return { content: text, tool_calls };
      const end = delta({}, wanted ? 'tool_calls' : 'stop');
      return void eventStream(response).end(delta({ role: 'assistant', content: text, tool_calls }) + end + DONE);
    }

    const references = Array.isArray(body.input) ? body.input.filter(({ type }) => type === 'item_reference') : [];
    const needed = [body.previous_response_id ?? [], references.map(({ id }) => id)].flat();
    if (!needed.every((id) => issued.has(id))) return fail(response, 400, { code: 'previous_response_not_found' });
    const output = outputOf(answerTo(call));
    const usage = {
      input_tokens: 1000,
      input_tokens_details: { cached_tokens: 900 },
      output_tokens: 200,
      output_tokens_details: { reasoning_tokens: 150 },
    };
    const envelope = { id: newId('resp'), object: 'response', created_at: 1, model: body.model, status: 'completed' };
    for (const { id } of [envelope, ...output]) issued.add(id);
    if (!body.stream)
      return void response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ ...envelope, output, usage }));

    const events = [
      { type: 'response.created', response: { ...envelope, status: 'in_progress', output: [] } },
      ...output.flatMap((item, output_index) => [
        { type: 'response.output_item.added', output_index, item },
        ...(item.content ?? []).map(({ text }) => ({
          type: 'response.output_text.delta',
          item_id: item.id,
          delta: text,
        })),
        { type: 'response.output_item.done', output_index, item },
      ]),
      { type: 'response.completed', response: { ...envelope, output, usage } },
    ];
    return void eventStream(response).end(events.map((one) => `event: ${one.type}\n${event(one)}`).join(''));
  };
}

function outputOf({ text, call, reasoning }: ScriptedAnswer) {
  const items: { id: string; content?: { text: string }[]; [field: string]: unknown }[] = [];
  if (reasoning) items.push({ id: newId('rs'), type: 'reasoning', summary: [], encrypted_content: 'sealed' });
  if (text) {
    const part = { type: 'output_text', text, annotations: [] };
    items.push({ id: newId('msg'), type: 'message', role: 'assistant', content: [part] });
  }
  if (call) {
    const { id: call_id, function: named } = toolCall(...call, newId('call'));
    items.push({ id: newId('fc'), type: 'function_call', status: 'completed', call_id, ...named });
  }
  return items;
}
