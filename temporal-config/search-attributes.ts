import { defineSearchAttributeKey } from '@temporalio/common';

/** What `temporal workflow list --query` can find a rollout by. */
export const SEARCH_ATTRIBUTES = {
  suite: defineSearchAttributeKey('ChangeoverSuite', 'KEYWORD'),
  step: defineSearchAttributeKey('ChangeoverStep', 'KEYWORD'),
  state: defineSearchAttributeKey('ChangeoverState', 'KEYWORD'),
};
