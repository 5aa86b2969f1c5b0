import type { ModelApi } from '../../../providers/wires/apis.ts';
import { DONE, delta, event } from '../../support/events.ts';
import { messagesEvents, namedEvent } from '../../support/messages-events.ts';

// How a provider of each API sends the same reply. Each has 100 tokens in, of which 60 are cached and 30 are written to
// the cache, and 20 out. The signature of any reasoning is "sealed".

export interface Said {
  text?: string;
  reasoning?: string;
  calls?: [id: string, name: string, args: string][];
  ending?: 'limit' | 'blocked' | 'unknown';
}

interface Dialect {
  whole(said: Said): object;
  stream(said: Said): string;
  signatureError: string;
}

const cached = { cached_tokens: 60, cache_write_tokens: 30 };

function completion({ text, reasoning, calls, ending }: Said) {
  const tool_calls = calls?.map(([id, name, args]) => ({
    id,
    type: 'function',
    function: { name, arguments: args },
    ...(reasoning && { extra_content: { google: { thought_signature: 'sealed' } } }),
  }));
  const message = { role: 'assistant', content: text ?? null, reasoning_content: reasoning, tool_calls };
  const reasons = { limit: 'length', blocked: 'content_filter', unknown: 'out_of_ideas' };
  const finish_reason = ending ? reasons[ending] : calls ? 'tool_calls' : 'stop';
  const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120, prompt_tokens_details: cached };
  return { model: 'm', choices: [{ index: 0, message, finish_reason }], usage };
}

function response({ text, reasoning, calls = [], ending }: Said) {
  const summary = [{ type: 'summary_text', text: reasoning }];
  const output = [
    ...(reasoning ? [{ id: 'rs_1', type: 'reasoning', summary, encrypted_content: 'sealed' }] : []),
    ...(text ? [{ id: 'msg_1', type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }] : []),
    ...calls.map(([id, name, args]) => ({ id: `fc_${id}`, type: 'function_call', call_id: id, name, arguments: args })),
  ];
  const reasons = { limit: 'max_output_tokens', blocked: 'content_filter', unknown: 'out_of_ideas' };
  return {
    id: 'resp_1',
    model: 'm',
    status: ending ? 'incomplete' : 'completed',
    incomplete_details: ending && { reason: reasons[ending] },
    output,
    usage: { input_tokens: 100, output_tokens: 20, total_tokens: 120, input_tokens_details: cached },
  };
}

function message({ text, reasoning, calls, ending }: Said) {
  const content = [
    ...(reasoning ? [{ type: 'thinking', thinking: reasoning, signature: 'sealed' }] : []),
    ...(text ? [{ type: 'text', text }] : []),
    ...(calls ?? []).map(([id, name, args]) => ({ type: 'tool_use', id, name, input: JSON.parse(args) })),
  ];
  const reasons = { limit: 'max_tokens', blocked: 'refusal', unknown: 'out_of_ideas' };
  const stop_reason = ending ? reasons[ending] : calls ? 'tool_use' : 'end_turn';
  const usage = { input_tokens: 10, cache_read_input_tokens: 60, cache_creation_input_tokens: 30, output_tokens: 20 };
  return { id: 'msg_1', type: 'message', role: 'assistant', model: 'm', content, stop_reason, usage };
}

export const DIALECTS: Record<ModelApi, Dialect> = {
  chat: {
    whole: completion,
    stream(said) {
      const { model, choices, usage } = completion(said);
      const { content, reasoning_content, tool_calls = [] } = choices[0].message;
      return [
        delta({ role: 'assistant', content: '' }),
        delta({ reasoning_content }),
        delta({ content }),
        ...tool_calls.map((call, index) => delta({ tool_calls: [{ index, ...call }] })),
        delta({}, choices[0].finish_reason),
        event({ model, choices: [], usage }),
        DONE,
      ].join('');
    },
    signatureError: 'Corrupted thought signature.',
  },
  responses: {
    whole: response,
    stream: (said) =>
      namedEvent('response.created', { response: { id: 'resp_1', status: 'in_progress', output: [] } }) +
      namedEvent('response.output_text.delta', { delta: said.text ?? '' }) +
      namedEvent(`response.${response(said).status}`, { response: response(said) }),
    signatureError: '{"error":{"code":"invalid_encrypted_content"}}',
  },
  messages: {
    whole: message,
    stream: (said) => messagesEvents(message(said)),
    signatureError: 'messages.1.content.0: Invalid `signature` in `thinking` block',
  },
};
