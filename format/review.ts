import { formatPercent } from '../util/wording.ts';

export const LABEL_QUESTION = 'Does every answer meet the rubric?';

export function confirmedCaseText(caseId: string): string {
  return `It is the case ${caseId}. "changeover review pull" writes it into the project.`;
}

/** Says who has already made a case of a conversation. It is undefined if nobody has. */
export function existingCaseText(review: { by: string; case?: string | null } | null | undefined): string | undefined {
  return review?.case ? `${review.by} made it the case ${review.case}.` : undefined;
}

/** Says how much a drafted case overlaps with an existing one. */
export function overlapText(likeness: number): string {
  return `${formatPercent(likeness, 0)} of its words`;
}

/** Splits a rubric into paragraphs, without its title. A line that begins with a criterion, as in "CORRECT:", starts one. */
export function rubricParagraphs(rubric: string): string[] {
  return rubric
    .replace(/^# .*/, '')
    .split(/\n\s*\n|\n(?=\W*\p{Lu}[\p{Lu}_\d]+\W*:)/u)
    .filter((paragraph) => paragraph.trim() !== '');
}
