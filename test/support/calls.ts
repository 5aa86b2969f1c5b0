import type { Message } from '../../providers/message.ts';
import type { Call } from '../../traffic/call.ts';
import { toolCall } from './provider.ts';

const ROLES = { s: 'system', u: 'user', a: 'assistant', t: 'tool' };

/** The first letter of a word is its role. One that starts with c is a call to the tool of that name. */
function messageOf(word: string): Message {
  if (word[0] === 'c') return { role: 'assistant', content: null, tool_calls: [toolCall(word, {}, word)] };
  return { role: ROLES[word[0]], content: word, ...(word[0] === 't' && { tool_call_id: `c${word.slice(1)}` }) };
}

/** Each is written as "request > reply". One with no reply failed. */
export function callsOf(...written: (string | [string, Partial<Call>])[]): Call[] {
  return written.map((given, at) => {
    const [words, facts] = typeof given === 'string' ? [given] : given;
    const [request, reply] = words.split(' > ');
    return {
      id: `call-${at}`,
      at,
      source: 'gateway',
      api: 'chat',
      ending: reply ? 'answered' : 'error',
      reply: reply ? messageOf(reply) : undefined,
      ...facts,
      request: { ...facts?.request, messages: request.split(' ').map(messageOf) },
    };
  });
}
