import { isAnswer, type Message } from '../../providers/message.ts';
import type { Call } from '../../traffic/call.ts';
import { type CallKind, type TranscriptEntry, transcriptMessages, transcriptOf } from '../../traffic/transcript.ts';
import type { GradingMaterial } from './prompts.ts';

const SEPARATE = 'A separate request, with only the messages that follow this note.';

/**
 * These notes state only what is certain. A call's kind can be wrong, and the judge must not excuse an answer because
 * of it.
 */
const NOTES: Partial<Record<CallKind, string>> = {
  opening: SEPARATE,
  side: 'A separate request, with instructions of its own.',
  trimmed: 'This request held only part of the conversation so far.',
  regenerate: 'An earlier question is asked again. The earlier answer was served too.',
  branch: 'This request goes on from an earlier point, in place of what followed there. That was served too.',
  handoff: 'From here the assistant has other instructions or tools.',
};

const note = (content: string): Message => ({ role: 'developer', content, shownAs: 'note' });

/** Marks an answer as not under review: it is an example that the app wrote, or it came from another release. */
const markAsGiven = (message: Message): Message => (isAnswer(message) ? { ...message, shownAs: 'given' } : message);

/** Every answer of the `graded` calls, in order, each with what it was asked. Undefined if they have no answer. */
export function gradingMaterialOf(calls: Call[], graded = calls): GradingMaterial | undefined {
  const ids = new Set(graded.map(({ id }) => id));
  const entries = transcriptOf(calls);
  const first = entries.findIndex(({ id, reply }) => reply && ids.has(id));
  const opening = entries[first];
  if (!opening) return undefined;

  const replyOf = ({ id, reply, ending }: TranscriptEntry): Message[] => {
    if (!reply) return [];
    const abandonedNote = ending === 'abandoned' ? [note('The user left here, before the answer had ended.')] : [];
    return [ids.has(id) ? reply : markAsGiven(reply), ...abandonedNote];
  };
  const later = entries.slice(first + 1).flatMap((entry) => {
    const noteText = NOTES[entry.kind];
    return [...(noteText ? [note(noteText)] : []), ...entry.asked.map(markAsGiven), ...replyOf(entry)];
  });
  return {
    history: [...transcriptMessages(entries.slice(0, first)), ...opening.asked],
    answer: [...replyOf(opening), ...later],
  };
}
