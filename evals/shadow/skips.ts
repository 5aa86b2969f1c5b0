// Why a shadow could not compare something, and what would help. The dashboard loads it too.

import { z } from 'zod';

export const SKIPS = {
  no_answer: { why: 'with no answer on record', remedy: undefined },
  unfinished: {
    why: 'that differ from a recording that stops short',
    remedy: 'If the app takes a tool call as its answer, the candidate answered in words there.',
  },
  media: {
    why: 'with images, audio or files',
    remedy: 'These are not stored, so no gate sees them. Try some by hand.',
  },
  hosted_tools: {
    why: "that used the provider's own tools or prompts",
    remedy: 'A replay cannot run these, so only the canary tests them.',
  },
  missing_history: {
    why: 'whose earlier turns only the provider has',
    remedy: 'Send every request of a chain through the gateway, or send the history itself.',
  },
  text_lost: {
    why: 'that were stored without some of their text',
    remedy: 'See `changeover traffic stats`, and check traffic.redact.patterns.',
  },
  placeholder: {
    why: 'where a new read needed a redacted value',
    remedy: 'If that field is harmless, put it under traffic.redact.keep.',
  },
  unrecorded_read: { why: 'where a new read has no url', remedy: 'Give the tool a url in the tools file.' },
  unrecorded_path: {
    why: 'where the candidate acted otherwise before a handoff',
    remedy: 'Only the app knows which agent would have gone on.',
  },
  refused: {
    why: 'whose replay the baseline refused too',
    remedy: 'The stored request differs from the one that was served. Check what redaction takes out of it.',
  },
  both_failed: {
    why: 'in which neither release gave a usable answer',
    remedy: "Check the app's limit on tokens, and its tools' schemas.",
  },
  no_judge: { why: 'that differ, with no judge to compare them', remedy: 'Add a judge to the suite.' },
  judge_refused: { why: 'that the judge refused to read', remedy: 'Use a judge with a longer context.' },
} satisfies Record<string, { why: string; remedy: string | undefined }>;

export const SkipReason = z.enum([
  'no_answer',
  'unfinished',
  'media',
  'hosted_tools',
  'missing_history',
  'text_lost',
  'placeholder',
  'unrecorded_read',
  'unrecorded_path',
  'refused',
  'both_failed',
  'no_judge',
  'judge_refused',
]);
export type SkipReason = z.infer<typeof SkipReason>;

type Counts = Partial<Record<string, number>>;

/** One sentence or two for each reason that has a count. A remedy that was given for `earlier` counts is not repeated. */
export function describeSkips(counts: Counts, earlier: Counts[] = []): string[] {
  return Object.entries(SKIPS).flatMap(([skip, { why, remedy }]) =>
    counts[skip] ? `${counts[skip]} ${why}.${remedy && !earlier.some((one) => one[skip]) ? ` ${remedy}` : ''}` : [],
  );
}
