import type { CallFacts } from '../call.ts';
import type { ConversationSummary } from '../conversation.ts';
import { isFaulty, summariseConversation } from '../conversation.ts';
import type { CallHead, PackedCall, StoredCall } from './packed.ts';
import { appendCalls } from './packed.ts';

export interface ConversationChange {
  summary: ConversationSummary;
  /** Whether the stored calls must be deleted first, as when an import repeats an id. */
  replaces: boolean;
  added: StoredCall[];
}

/** What adding calls to a conversation changes, given the calls that are already `stored` in it. */
export function conversationChange(
  { suite, id, calls }: { suite: string; id: string; calls: PackedCall[] },
  stored: CallHead[],
): ConversationChange {
  const replaces = !!calls[0]?.replaces && !stored.some(({ facts }) => facts.id === calls[0]?.facts.id);
  const kept = replaces ? [] : stored;
  const { added, overflow } = appendCalls(kept, calls);
  const heads = (): CallHead[] => [...kept, ...added.map(({ head }) => head)];
  const summary = (): ConversationSummary =>
    summariseConversation(
      suite,
      id,
      heads().map(({ facts }) => facts),
    );
  if (overflow.length > 0) added.push(...appendCalls(heads(), overflowPlaceholders(summary(), overflow), false).added);
  return { summary: summary(), replaces, added };
}

/**
 * When a conversation is full, one call with no text stands for all the calls that did not fit, and another for their
 * first fault. Both take the conversation's current time, so that it still settles and expires.
 */
function overflowPlaceholders(full: ConversationSummary, overflow: CallFacts[]): PackedCall[] {
  const { suite, id: conversation, at, source, complete, model, arm, releaseId, rolloutId } = full;
  const fault = overflow.find((call) => isFaulty(call) && call.rolloutId === rolloutId)?.fault;
  const same = { at, source, complete, model, arm, releaseId, rolloutId, api: overflow[0]?.api };
  const empty = { ending: 'unanswered', textLost: true, usage: { input: 0, output: 0 }, latencyMs: 0 } as const;
  return [{ id: '~full' }, ...(fault ? [{ id: '~full-fault', fault }] : [])].map((own) => ({
    suite,
    conversation,
    facts: { ...same, ...empty, ...own },
    layout: { instructions: [], history: [] },
    texts: [],
  }));
}
