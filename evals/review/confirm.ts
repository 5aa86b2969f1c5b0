import { z } from 'zod';
import { Case } from '../../project/schema/case.ts';
import { SuiteConfig } from '../../project/schema/config.ts';
import { findCategory, heldOutRuleOf, Suite, suitePrompts } from '../../project/schema/suite.ts';
import { findNonPromptInconsistencies } from '../../project/validate/consistency.ts';
import { findPromptInconsistencies } from '../../project/validate/prompts.ts';
import { promptsOf } from '../../providers/prompts.ts';
import { Prompt, Release } from '../../providers/release.ts';
import type { Conversation } from '../../traffic/conversation.ts';
import { CallKind } from '../../traffic/transcript.ts';
import { dayOf } from '../../util/days.ts';
import { InputError } from '../../util/errors.ts';
import { contentHash } from '../../util/hash.ts';
import { Recording } from '../shadow/recording.ts';
import { CaseDraft, draftDigest, draftsOf, duplicateFinder, NearDuplicate } from './draft.ts';

/** A draft as a reviewer is offered it. `text` is its digest, which a confirmation must send back. */
export const OfferedDraft = z.object({
  draft: CaseDraft,
  kind: CallKind,
  text: z.string(),
  duplicates: z.array(NearDuplicate),
});
export type OfferedDraft = z.infer<typeof OfferedDraft>;

/** The case that each turn of a conversation would make, with its near duplicates among `existing`. */
export function offeredDrafts(
  suite: Suite,
  conversation: Conversation,
  knownPrompts: Prompt[],
  existing: Case[],
): OfferedDraft[] {
  const duplicatesOf = duplicateFinder(existing, heldOutRuleOf(suite));
  // A case that named a prompt which the suite no longer has would not load.
  const prompts = knownPrompts.filter((prompt) => suitePrompts(suite).some(({ name }) => name === prompt.name));
  return draftsOf(new Recording(conversation), prompts, suite.tools).map(({ draft, kind }) => ({
    draft,
    kind,
    text: draftDigest(draft),
    duplicates: duplicatesOf(draft),
  }));
}

export interface DraftConfirmation {
  conversation: Pick<Conversation, 'id' | 'at'>;
  offered: OfferedDraft;
  /** The reviewer's changes. Their `vars` are added to the draft's, and any other field replaces the draft's. */
  edits: Partial<Omit<Case, 'id' | 'origin'>>;
  /** The conversation's own category, which is used if the edits give none. */
  category: string | null;
  failedByJudge: boolean;
  strongestSignal: string | undefined;
  by: string;
}

/** Builds the golden case that a reviewer has confirmed. Throws if it has no category. */
export function confirmedCase({ categories, online }: SuiteConfig, confirmation: DraftConfirmation): Case {
  const { conversation, offered, failedByJudge, strongestSignal, by } = confirmation;
  const { category: given = confirmation.category, ...edits } = confirmation.edits;
  if (!given) throw new InputError(`This conversation has no category. Give one of ${categories.join(', ')}.`);
  const category = findCategory(categories, given) ?? given;
  return {
    id: `${category}-${contentHash([conversation.id, offered.text]).slice(0, 10)}`,
    category,
    ...offered.draft,
    ...edits,
    ...(edits.vars && { vars: { ...offered.draft.vars, ...edits.vars } }),
    origin: {
      conversation: conversation.id,
      day: dayOf(conversation.at, online.timezone),
      because: failedByJudge ? 'failure' : (strongestSignal ?? 'traffic'),
      confirmed_by: by,
    },
  };
}

/**
 * The first reason why the suite would not load with this case in it. `release` is the one in the applied files. It
 * decides whether braces in a prompt are variables, since in a suite that 0.1.0 applied they are plain text.
 */
export function whyCaseWouldNotLoad(suite: Suite, release: Release, golden: Case): string | undefined {
  const withCase = { ...suite, cases: [golden] };
  const problems = [
    ...findNonPromptInconsistencies(withCase),
    ...findPromptInconsistencies(withCase, promptsOf(release)),
  ];
  return problems.find(({ path }) => path[0] === 'cases')?.message;
}
