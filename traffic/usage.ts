import { canonicalText } from '../providers/message.ts';
import type { Usage } from '../providers/reply.ts';
import type { Call } from './call.ts';

// Rules of thumb for English text.
const CHARS_PER_TOKEN = 4;
const TOKENS_PER_MESSAGE = 4;

function estimate({ request: { messages, tools }, reply }: Call): Usage {
  const tokens = (texts: string[]): number =>
    texts.reduce((sum, { length }) => sum + TOKENS_PER_MESSAGE + Math.ceil(length / CHARS_PER_TOKEN), 0);
  return {
    input: tokens([...messages.map(canonicalText), ...(tools ? [JSON.stringify(tools)] : [])]),
    output: tokens(
      reply ? [canonicalText(reply), reply.reasoning_content].filter((text) => typeof text === 'string') : [],
    ),
  };
}

/** Adds up the usage that the provider reported, estimating from the text for each call that has none. */
export function reportedOrEstimatedUsage(calls: Call[]): Usage & { estimated: boolean } {
  // Some proxies report zeros. That shows only across all the calls, since an import puts its whole usage on its first
  // call.
  const reported = calls.some(({ usage }) => usage?.input);
  const isKnown = ({ usage, reply }: Call): boolean => !!usage && (reported || !reply);
  const each = calls.map((call) => (isKnown(call) && call.usage) || estimate(call));
  return {
    input: each.reduce((sum, { input }) => sum + input, 0),
    output: each.reduce((sum, { output }) => sum + output, 0),
    estimated: !calls.every(isKnown),
  };
}
