import { groupBy } from '../../util/lists.ts';
import { wordSet, wordSimilarity } from '../online/questions.ts';

/** Only this much of each end of a message is compared, which bounds the work on long ones. */
const END_CHARS = 200;
const EDGE_CHARS = 16;
const MIN_SIMILARITY = 0.6;
/** A group with less than this share of the messages may be a single filled-in copy of a template. */
const RARE_SHARE = 0.1;

/**
 * Groups the messages that seem to be filled-in copies of the same unknown template. If the values are short, copies
 * share most of their words. If they are long, as retrieved text is, copies share only how they begin or end.
 */
export function groupSimilarMessages<T extends { text: string }>(messages: T[]): T[][] {
  const groups: { words: ReturnType<typeof wordSet>; ends: string; members: T[] }[] = [];
  for (const [ends, members] of groupBy(messages, ({ text }) => endsOf(text))) {
    const words = wordSet(ends);
    const near = groups.find((group) => wordSimilarity(group.words, words) >= MIN_SIMILARITY);
    if (near) near.members.push(...members);
    else groups.push({ words, ends, members });
  }

  const rare = groups.filter(({ members }) => members.length < Math.max(2, RARE_SHARE * messages.length));
  const opening = ({ ends }: { ends: string }): string => `^${ends.slice(0, EDGE_CHARS)}`;
  const closing = ({ ends }: { ends: string }): string => `$${ends.slice(-EDGE_CHARS)}`;
  const [openings, closings] = [groupBy(rare, opening), groupBy(rare, closing)];
  const byEdge = groupBy(rare, (group) =>
    (closings.get(closing(group))?.length ?? 0) > (openings.get(opening(group))?.length ?? 0)
      ? closing(group)
      : opening(group),
  );
  return [
    ...groups.filter((group) => !rare.includes(group)).map(({ members }) => members),
    ...Array.from(byEdge.values(), (same) => same.flatMap(({ members }) => members)),
  ];
}

function endsOf(message: string): string {
  const text = message.trim();
  const ends = text.length > 2 * END_CHARS ? `${text.slice(0, END_CHARS)} ${text.slice(-END_CHARS)}` : text;
  return ends.replace(/\d+/g, '0');
}
