import { z } from 'zod';
import { contextMessage, isInstruction, Message, textOf } from '../../providers/message.ts';
import { MAIN_PROMPT, type Prompt, recognisePrompt, type Vars } from '../../providers/prompts.ts';
import { Check } from './checks.ts';

const unlessMissing =
  (message: string) =>
  ({ input }: { input?: unknown }): string | undefined =>
    input == null ? undefined : message;

export const Id = z
  .union([z.string().trim().min(1).max(200), z.int()], { error: unlessMissing('must be a name or a whole number') })
  .transform(String);

export const CaseInput = z.union([z.string().regex(/\S/), z.array(Message).min(1)], {
  error: unlessMissing('must be a question, or a list of chat messages such as {"role": "user", "content": "..."}'),
});

export const RetrievedContext = z.array(z.strictObject({ id: Id, text: z.string() }));

/** Any JSON. Every reader gives only that, and checking it again would be most of the cost of loading a case. */
const Fixture = z.unknown().refine((result) => result !== undefined);

export const Case = z.strictObject({
  id: Id,
  category: z.string().trim().min(1),
  input: CaseInput,
  context: RetrievedContext.optional(),
  tool_results: z
    .array(
      z.strictObject({ name: z.string(), arguments: z.record(z.string(), z.unknown()).optional(), result: Fixture }),
    )
    .optional(),
  reference: z.union([z.string(), z.number()]).transform(String).optional(),
  checks: z.array(Check).optional(),
  /** The values of the prompt's variables. One that is not text goes in as JSON. */
  vars: z
    .record(
      z.string(),
      z
        .union([z.string(), Fixture])
        .transform((value) => (typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value))),
    )
    .optional(),
  /** Which of the suite's `prompts` it is asked with, and which of its tools are on offer. */
  prompt: z.string().trim().min(1).optional(),
  tools: z.array(z.string()).optional(),
  /** For a case that was made from a conversation. It has no part in grading. */
  origin: z
    .strictObject({ conversation: Id, day: z.string(), because: z.string(), confirmed_by: z.string() })
    .optional(),
});
export type Case = z.infer<typeof Case>;

/** What a model is asked: the input, with its retrieved text just before the last question. */
export function caseMessages({ input, context }: Pick<Case, 'input' | 'context'>): Message[] {
  const messages: Message[] = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  if (!context?.length) return messages;
  const question = messages.findLastIndex(({ role }) => role === 'user');
  return messages.toSpliced(question < 0 ? messages.length : question, 0, contextMessage(context));
}

/** A judge is not shown the prompt, which may differ between the releases. It does need what was filled into it. */
export function varsMessageForJudge(vars: Vars = {}): Message[] {
  const values = Object.entries(vars).map(([name, value]) => `${name}: ${value}`);
  return values.length > 0 ? [{ role: 'system', content: `The assistant was given:\n${values.join('\n')}` }] : [];
}

type Asking = Pick<Case, 'input' | 'vars' | 'prompt'>;

export function hasOwnInstructions({ input }: Asking): boolean {
  return Array.isArray(input) && input.some(isInstruction);
}

/** The name of the prompt that a case is asked with. Undefined if it has only a system message of its own. */
export function promptNameOf(golden: Asking): string | undefined {
  return golden.prompt ?? (golden.vars || !hasOwnInstructions(golden) ? MAIN_PROMPT : undefined);
}

/** A case that opens with a filled-in copy of a known prompt becomes one that names it, so that it can test another. */
export function withRecognisedPrompt<T extends Asking>(golden: T, known: Prompt[]): T {
  const [first, ...rest] = Array.isArray(golden.input) ? golden.input : [];
  const explicit = golden.prompt !== undefined || golden.vars !== undefined;
  const found = first && isInstruction(first) && rest.length > 0 && !explicit && recognisePrompt(textOf(first), known);
  if (!found) return golden;
  // With other instructions left in it, only `vars` says that the prompt goes before them.
  const needsVars = Object.keys(found.vars).length > 0 || rest.some(isInstruction);
  return { ...golden, input: rest, ...(needsVars && { vars: found.vars }), ...(found.name && { prompt: found.name }) };
}
