import type { Gate } from '../evals/gates/result.ts';

/** A titled list of sentences in a report. */
export interface ReportSection {
  title: string;
  lines: string[];
}

/** A gate's notes, leaving out any that is already part of one of its findings or of a text in `shownElsewhere`. */
export function distinctNotes(
  { notes = [], findings }: Pick<Gate, 'notes' | 'findings'>,
  shownElsewhere: string[] = [],
): string[] {
  const shown = [...shownElsewhere, ...findings.map(({ message }) => message)];
  return [...new Set(notes)].filter((note) => !shown.some((text) => text.includes(note)));
}
