import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Located } from '../files/located.ts';
import type { Problems } from '../files/problems.ts';
import { LabelledAnswer } from '../schema/labels.ts';

/** A row of one person's file. It may have no label yet, or hold only the id and the label. */
export const LabellerRow = z.looseObject({
  ...LabelledAnswer.partial().shape,
  id: LabelledAnswer.shape.id,
  category: z.string().trim().default(''),
  // Nullable, because an empty cell of a merely optional field is dropped, and an empty answer is still an answer.
  answer: LabelledAnswer.shape.answer.nullish(),
});
export type LabellerRow = z.infer<typeof LabellerRow>;

const CompleteRow = LabelledAnswer.loose();

interface LabelPair {
  id: string;
  a?: LabelledAnswer['label'];
  b?: LabelledAnswer['label'];
}

export interface LabelMerge {
  rows: LabelledAnswer[];
  /** How many rows both people labelled, and on how many of those they agreed before any were settled. */
  both: number;
  agreed: number;
  settled: number;
  conflicts: LabelPair[];
  /** Rows that lack one person's label, or both. */
  unpaired: LabelPair[];
}

/** Joins two people's labels by id. A label in `settled` overrides both. */
export function mergeLabels(
  problems: Problems,
  files: Record<'a' | 'b' | 'settled', Located<LabellerRow>[]>,
): LabelMerge {
  const [a, b, settled] = [byId(problems, files.a), byId(problems, files.b), byId(problems, files.settled)];
  for (const [id, row] of settled) {
    if (!a.has(id) && !b.has(id))
      problems.addAt(row, ['id'], `neither file has a row called "${id}". Correct or remove it.`);
  }

  const merge: LabelMerge = { rows: [], both: 0, agreed: 0, settled: 0, conflicts: [], unpaired: [] };
  for (const [id, first] of new Map([...a, ...b, ...a])) {
    const labels = { id, a: a.get(id)?.value.label, b: b.get(id)?.value.label };
    const second = b.get(id) ?? first;
    const agreed = labels.a === labels.b ? labels.a : undefined;
    const label = settled.get(id)?.value.label ?? agreed;
    const row = mergeRows(problems, first, second);
    if (labels.a && labels.b) merge.both++;
    if (agreed) merge.agreed++;
    if (label !== agreed) merge.settled++;
    if (!label) (labels.a && labels.b ? merge.conflicts : merge.unpaired).push(labels);
    const complete = label && problems.parse(CompleteRow, { place: first.place, value: { ...row, label } });
    if (complete) merge.rows.push(complete.value);
  }
  return merge;
}

/** Reports any field in which the two rows differ, since labels of different texts cannot be compared. */
function mergeRows(
  problems: Problems,
  first: Located<LabellerRow>,
  second: Located<LabellerRow>,
): Record<string, unknown> {
  const [one, other] = [first, second].map(({ value }) => ({ ...value, category: value.category || undefined }));
  for (const field of ['category', 'input', 'context', 'reference', 'answer'] as const) {
    const [mine, theirs] = [one?.[field], other?.[field]].map((value) =>
      typeof value === 'string' ? value.trim() : value,
    );
    if (mine != null && theirs != null && !isDeepStrictEqual(mine, theirs)) {
      problems.addAt(
        second,
        [field],
        `differs from the row with this id at ${first.place([])}. Both must label the same text.`,
      );
    }
  }
  return { ...other, ...one, category: one?.category ?? other?.category };
}

function byId(problems: Problems, rows: Located<LabellerRow>[]): Map<string, Located<LabellerRow>> {
  const found = new Map<string, Located<LabellerRow>>();
  for (const row of rows) {
    if (found.has(row.value.id))
      problems.addAt(row, ['id'], `another row of this file is called "${row.value.id}". Keep one.`);
    found.set(row.value.id, row);
  }
  return found;
}
