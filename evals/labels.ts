import { z } from 'zod';
import { Case } from './case.ts';

const Asked = Case.pick({ id: true, category: true, input: true, context: true, reference: true });

/** One row of a calibration set. Other fields, such as where it came from, are the team's own. */
export const Labelled = z.object({
  ...Asked.shape,
  answer: z.union([z.string(), z.number()]).transform(String),
  label: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(['pass', 'fail'])),
});
export type Labelled = z.infer<typeof Labelled>;

/** One row of a pairs file. */
export const AnswerPair = z.object({ ...Asked.shape, baseline: z.string(), candidate: z.string() });
export type AnswerPair = z.infer<typeof AnswerPair>;
