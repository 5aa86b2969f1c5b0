import type { Gate } from '../evals/gates/gate.ts';

// It imports only types, so that the dashboard can use it too.

/** A gate's notes, without those that one of its findings includes, or that the reader has been `told` already. */
export function distinctNotes(
  { notes = [], findings }: Pick<Gate, 'notes' | 'findings'>,
  told: string[] = [],
): string[] {
  const said = [...told, ...findings.map(({ message }) => message)];
  return [...new Set(notes)].filter((note) => !said.some((text) => text.includes(note)));
}
