import { z } from 'zod';
import { findCategory, type Rubric } from '../../project/schema/suite.ts';
import type { ModelCaller } from '../../providers/calls/model-caller.ts';
import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';
import { type Message, textOf } from '../../providers/message.ts';
import { FAULT_TEXT, type Fault } from '../../providers/reply.ts';
import { callWithFormat, categoryFormat, criteriaFormat, PREFERENCE_FORMAT, type ReplyFormat } from './formats.ts';
import { categoryPrompt, type GradingMaterial, type PairMaterial, pairPrompt, rubricPrompt } from './prompts.ts';
import { type Preference, readCategory, readCriteria, readPreference } from './replies.ts';

const MAX_ATTEMPTS = 2;

export interface Grade {
  pass: boolean;
  /** Why it failed: one line for each fault, check or criterion. */
  reasons: string[];
  /** The names of those faults, checks or criteria, with no text from the case or the answer. */
  failed: string[];
}

export const PairVerdict = z.object({
  /** From the candidate's point of view. */
  outcome: z.enum(['win', 'tie', 'loss']),
  /** Whether the judge gave the same verdict in both orders. Absent when no judge was needed. */
  consistent: z.boolean().optional(),
  reasons: z.array(z.string()),
});
export type PairVerdict = z.infer<typeof PairVerdict>;

export function faultGrade(fault: Fault): Grade {
  return { pass: false, reasons: [FAULT_TEXT[fault]], failed: [fault] };
}

export const PASSED: Grade = { pass: true, reasons: [], failed: [] };

export async function gradeWithRubric(
  judge: ModelCaller,
  rubric: Rubric,
  material: GradingMaterial,
): Promise<Grade | Unscored> {
  const criteria = await ask(judge, rubricPrompt(rubric, material), criteriaFormat(rubric.criteria), (text) =>
    readCriteria(text, rubric.criteria),
  );
  if (isUnscored(criteria)) return criteria;
  const failed = criteria.filter(({ pass }) => !pass);
  return {
    pass: failed.length === 0,
    reasons: failed.map(({ name, reason }) => `${name}: ${reason}`),
    failed: failed.map(({ name }) => name),
  };
}

/** Judges are biased by position, so the pair is shown in both orders. If the two verdicts differ, it is a tie. */
export async function compareAnswers(
  judge: ModelCaller,
  rubric: Rubric | undefined,
  { baseline, candidate, ...shared }: Record<'baseline' | 'candidate', Message[]> & Omit<PairMaterial, 'a' | 'b'>,
): Promise<PairVerdict | Unscored> {
  const prefer = (a: Message[], b: Message[]): Promise<Preference | Unscored> =>
    ask(judge, pairPrompt(rubric, { ...shared, a, b }), PREFERENCE_FORMAT, readPreference);
  const forward = await prefer(baseline, candidate);
  if (isUnscored(forward)) return forward;
  const swapped = await prefer(candidate, baseline);
  if (isUnscored(swapped)) return swapped;
  const first = ({ a: 'loss', b: 'win', tie: 'tie' } as const)[forward.winner];
  const second = ({ a: 'win', b: 'loss', tie: 'tie' } as const)[swapped.winner];
  const consistent = first === second;
  return { outcome: consistent ? first : 'tie', consistent, reasons: [forward.reason, swapped.reason] };
}

/** The category is undefined for a conversation that fits none. */
export function classifyConversation(
  judge: ModelCaller,
  categories: string[],
  messages: Message[],
): Promise<{ category?: string } | Unscored> {
  return ask(judge, categoryPrompt(categories, messages), categoryFormat(categories), (text) => {
    const name = readCategory(text);
    return name === undefined ? undefined : { category: findCategory(categories, name) };
  });
}

async function ask<T extends object>(
  judge: ModelCaller,
  messages: Message[],
  format: ReplyFormat,
  read: (text: string) => T | undefined,
): Promise<T | Unscored> {
  let problem = '';
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const reply = await callWithFormat(judge, messages, format);
    if (isUnscored(reply)) return reply;
    if (reply.blocked) return { ...noVerdict(judge, "the provider's content policy blocked it"), refused: true };
    const parsed = reply.fault ? undefined : read(textOf(reply.message));
    if (parsed) return parsed;
    problem = reply.fault ? FAULT_TEXT[reply.fault] : 'the reply was not the JSON that was asked for';
    if (reply.fault === 'rejected') return { ...noVerdict(judge, problem), refused: true };
  }
  return noVerdict(judge, problem);
}

function noVerdict({ release }: ModelCaller, problem: string): Unscored {
  return { unscored: `${release.model}: the judge gave no verdict: ${problem}.` };
}
