import { z } from 'zod';
import { Message } from '../../providers/message.ts';
import { Case } from './case.ts';

const Asked = Case.pick({ id: true, category: true, input: true, context: true, reference: true });

/** One row of a calibration set. Other fields, such as where it came from, are the team's own. */
export const LabelledAnswer = z.object({
  ...Asked.shape,
  /** Its text, or every message of it, with its tool calls and their results. */
  answer: z.union([z.string(), z.number().transform(String), z.array(Message).min(1)]),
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
export const AnswerPair = z.object({ ...Asked.shape, baseline: z.string(), candidate: z.string() });
export type AnswerPair = z.infer<typeof AnswerPair>;
