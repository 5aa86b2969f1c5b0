import type { z } from 'zod';
import { categoryNamed } from '../suite.ts';
import type { Files } from './files.ts';
import type { Located } from './problems.ts';

/** The valid rows of a file of cases, labels or pairs, each with its category spelt as the config spells it. */
export function readRows<Row extends { category: string }>(
  files: Files,
  file: string,
  schema: z.ZodType<Row>,
  categories: string[],
): Located<Row>[] {
  return files
    .jsonLines(file)
    .flatMap((row) => files.problems.parse(schema, row) ?? [])
    .map(({ value, place }) => ({
      value: { ...value, category: categoryNamed(categories, value.category) ?? value.category },
      place,
    }));
}
