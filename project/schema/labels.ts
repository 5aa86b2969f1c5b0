import { z } from 'zod';
import { Message } from '../../providers/message.ts';
import { Case } from './case.ts';

const Question = Case.pick({ id: true, category: true, input: true, context: true, reference: true });

/** One row of a calibration set. Other fields are allowed and ignored, so that a team can keep its own notes. */
export const LabelledAnswer = z.object({
  ...Question.shape,
  /** The answer's text, or all of its messages, including tool calls and their results. */
  answer: z.union([z.string(), z.number().transform(String).pipe(z.string()), z.array(Message).min(1)]),
  /** How many people gave the label, where that is known. */
  labellers: z.int().min(1).optional(),
  label: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(['pass', 'fail'])),
});
export type LabelledAnswer = z.infer<typeof LabelledAnswer>;

/** One row of a pairs file. */
export const AnswerPair = z.object({ ...Question.shape, baseline: z.string(), candidate: z.string() });
export type AnswerPair = z.infer<typeof AnswerPair>;
