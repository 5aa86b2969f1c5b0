import { canonicalText } from '../providers/message.ts';
import { costOf, type Price, sumOfCosts } from '../providers/price.ts';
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

/** The usage of each of a conversation's calls. */
export interface CallUsages {
  each: Usage[];
  /** Whether any was estimated from its text. */
  estimated: boolean;
  /** How many calls each usage stands for. An import puts its whole usage on its first call. */
  callsEach: number;
}

/** Takes the usage that the provider reported, and estimates it from the text for each call that has none. */
export function reportedOrEstimatedUsage(calls: Call[]): CallUsages {
  // Some proxies report zeros. Because of imports, that shows only across all the calls.
  const reported = calls.some(({ usage }) => usage?.input);
  const isKnown = ({ usage, reply }: Call): boolean => !!usage && (reported || !reply);
  const each = calls.map((call) => (isKnown(call) && call.usage) || estimate(call));
  const folded = calls.filter(({ reply }, at) => reply && !each[at]?.input).length;
  return { each, estimated: !calls.every(isKnown), callsEach: 1 + folded };
}

/** Prices each call by itself, since a long prompt can have higher rates. `change` gives the usage to price instead. */
export function costOfCalls(
  { each, callsEach }: CallUsages,
  price: Price | undefined,
  change: (usage: Usage) => Usage = (usage) => usage,
): number | null {
  return price ? sumOfCosts(each.map((usage) => costOf(change(usage), price, callsEach))) : null;
}
