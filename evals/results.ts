import { z } from 'zod';
import { Id } from './case.ts';
import { Files } from './project/files.ts';
import { Problems } from './project/problems.ts';
import { categoryNamed } from './suite.ts';

/** One run of one case. `pass` is null when it is unscored. */
export const Result = z.object({
  caseId: Id,
  category: z.string().min(1),
  run: z.int().min(0),
  pass: z.boolean().nullable(),
  /** Why it failed, or why it is unscored. */
  reasons: z.array(z.string()).optional(),
  /** The criteria, kinds of check or fault that it failed on. */
  failed: z.array(z.string()).optional(),
  /** The model that really answered. */
  model: z.string().optional(),
  latencyMs: z.number().optional(),
  costUsd: z.number().nullish(),
});
export type Result = z.infer<typeof Result>;

export function readResults(file: string, categories: string[]): Result[] {
  const problems = new Problems();
  const source = problems.parse(z.array(Result), new Files('.', problems).json(file));
  if (!source) throw problems.error();
  for (const result of source.value) result.category = categoryNamed(categories, result.category) ?? result.category;
  const seen = new Set<string>();
  for (const [at, { category, caseId, run }] of source.value.entries()) {
    if (seen.size === seen.add(JSON.stringify([category, caseId, run])).size) {
      problems.at(source, [at], `run ${run} of case "${caseId}" is there twice. Keep one.`);
    }
  }
  if (problems.any) throw problems.error();
  return source.value;
}
