import type { CallFacts } from '../call.ts';
import type { ConversationSummary } from '../conversation.ts';
import { isFaulty, summariseConversation } from '../conversation.ts';
import type { CallHead, PackedCall, StoredCall } from './packed.ts';
import { appendCalls } from './packed.ts';

export interface ConversationChange {
  summary: ConversationSummary;
  replaces: boolean;
  added: StoredCall[];
}

export function changeTo(
  { suite, id, calls }: { suite: string; id: string; calls: PackedCall[] },
  held: CallHead[],
): ConversationChange {
  const replaces = !!calls[0]?.replaces && !held.some(({ facts }) => facts.id === calls[0]?.facts.id);
  const kept = replaces ? [] : held;
  const { added, overflow } = appendCalls(kept, calls);
  const heads = (): CallHead[] => [...kept, ...added.map(({ head }) => head)];
  const summary = (): ConversationSummary =>
    summariseConversation(
      suite,
      id,
      heads().map(({ facts }) => facts),
    );
  if (overflow.length > 0) added.push(...appendCalls(heads(), standIns(summary(), overflow), false).added);
  return { summary: summary(), replaces, added };
}

/**
 * A call with no text for all that a full conversation left out, and one for their first fault. They have its own time,
 * so that it settles and expires.
 */
function standIns(full: ConversationSummary, overflow: CallFacts[]): PackedCall[] {
  const { suite, id: conversation, at, source, complete, model, arm, releaseId, rolloutId } = full;
  const fault = overflow.find((call) => isFaulty(call) && call.rolloutId === rolloutId)?.fault;
  const same = { at, source, complete, model, arm, releaseId, rolloutId, api: overflow[0]?.api ?? 'chat' };
  const empty = { ending: 'unanswered', textLost: true, usage: { input: 0, output: 0 }, latencyMs: 0 } as const;
  return [{ id: '~full' }, ...(fault ? [{ id: '~full-fault', fault }] : [])].map((own) => ({
    suite,
    conversation,
    facts: { ...same, ...empty, ...own },
    layout: { instructions: [], history: [] },
    texts: [],
  }));
}
