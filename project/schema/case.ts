import { z } from 'zod';
import { contextMessage, isInstruction, Message, textOf } from '../../providers/message.ts';
import { MAIN_PROMPT, recognisePrompt, type Vars } from '../../providers/prompts.ts';
import type { Prompt } from '../../providers/release.ts';
import { Check } from './checks.ts';

const unlessMissing =
  (message: string) =>
  ({ input }: { input?: unknown }): string | undefined =>
    input == null ? undefined : message;

export const Id = z
  .union([z.string().trim().min(1).max(200), z.int()], { error: unlessMissing('must be a name or a whole number') })
  .transform(String)
  .pipe(z.string());

export const CaseInput = z.union([z.string().regex(/\S/), z.array(Message).min(1)], {
  error: unlessMissing('must be a question, or a list of chat messages such as {"role": "user", "content": "..."}'),
});

export const RetrievedContext = z.array(z.strictObject({ id: Id, text: z.string() }));

/**
 * Every file reader already produces JSON. Validating it again with `z.json()` would be most of the cost of loading a
 * case.
 */
const AnyJson = z.unknown().refine((result) => result !== undefined);

export const Case = z
  .strictObject({
    id: Id,
    category: z.string().trim().min(1),
    input: CaseInput,
    context: RetrievedContext.optional(),
    tool_results: z
      .array(
        z.strictObject({ name: z.string(), arguments: z.record(z.string(), z.unknown()).optional(), result: AnyJson }),
      )
      .optional(),
    reference: z.union([z.string(), z.number()]).transform(String).pipe(z.string()).optional(),
    checks: z.array(Check).optional(),
    /** The values of the prompt's variables. A value that is not text is converted to JSON. */
    vars: z
      .record(
        z.string(),
        z
          .union([z.string(), AnyJson])
          .transform((value) => (typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value)))
          .pipe(z.string()),
      )
      .optional(),
    /** The name of one of the suite's `prompts`, to ask this case with. */
    prompt: z.string().trim().min(1).optional(),
    /** The names of the tools to offer. By default, all of the suite's. */
    tools: z.array(z.string()).optional(),
    /** The conversation that a review made this case from. It plays no part in grading. */
    origin: z
      .strictObject({ conversation: Id, day: z.string(), because: z.string(), confirmed_by: z.string() })
      .optional(),
  })
  .meta({ id: 'Case' });
export type Case = z.infer<typeof Case>;

/** The messages to send to a model: the case's input, with its retrieved text just before the last question. */
export function caseMessages({ input, context }: Pick<Case, 'input' | 'context'>): Message[] {
  const messages: Message[] = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  if (!context?.length) return messages;
  const question = messages.findLastIndex(({ role }) => role === 'user');
  return messages.toSpliced(question < 0 ? messages.length : question, 0, contextMessage(context));
}

/**
 * The judge is not shown the prompt, since that may differ between the releases, but it needs the values filled into
 * it.
 */
export function varsMessageForJudge(vars: Vars = {}): Message[] {
  const values = Object.entries(vars).map(([name, value]) => `${name}: ${value}`);
  return values.length > 0 ? [{ role: 'system', content: `The assistant was given:\n${values.join('\n')}` }] : [];
}

type CasePromptFields = Pick<Case, 'input' | 'vars' | 'prompt'>;

export function hasOwnInstructions({ input }: CasePromptFields): boolean {
  return Array.isArray(input) && input.some(isInstruction);
}

/** The name of the prompt that a case is asked with. Undefined if it has only a system message of its own. */
export function promptNameOf(goldenCase: CasePromptFields): string | undefined {
  return goldenCase.prompt ?? (goldenCase.vars || !hasOwnInstructions(goldenCase) ? MAIN_PROMPT : undefined);
}

/**
 * If a case opens with a filled-in copy of a known prompt, replaces that message with the prompt's name and values. The
 * case can then test a change to the prompt.
 */
export function withRecognisedPrompt<T extends CasePromptFields>(goldenCase: T, known: Prompt[]): T {
  const [first, ...rest] = Array.isArray(goldenCase.input) ? goldenCase.input : [];
  const explicit = goldenCase.prompt !== undefined || goldenCase.vars !== undefined;
  const recognised =
    first && isInstruction(first) && rest.length > 0 && !explicit && recognisePrompt(textOf(first), known);
  if (!recognised) return goldenCase;
  // A case with instructions of its own is sent the prompt too only if it has `vars`, so it gets them even if empty.
  const needsVars = Object.keys(recognised.vars).length > 0 || rest.some(isInstruction);
  return {
    ...goldenCase,
    input: rest,
    ...(needsVars && { vars: recognised.vars }),
    ...(recognised.name && { prompt: recognised.name }),
  };
}
