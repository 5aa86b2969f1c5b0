import type { Message } from '../../providers/message.ts';
import type { Call } from '../../traffic/call.ts';
import { toolCall } from './provider.ts';

const ROLES = { s: 'system', u: 'user', a: 'assistant', t: 'tool' };

/** A word's first letter gives the message's role. A word that starts with c is a tool call, which `t` with the same suffix answers. */
function messageOf(word: string): Message {
  if (word[0] === 'c') return { role: 'assistant', content: null, tool_calls: [toolCall(word, {}, word)] };
  return { role: ROLES[word[0]], content: word, ...(word[0] === 't' && { tool_call_id: `c${word.slice(1)}` }) };
}

/** Builds calls from a shorthand such as "s1 u1 > a1": the request's messages, then the reply. A call with no reply is an error. */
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
