import { type Conversation, currentInstructions, leadingInstructions, type Part } from './conversation.ts';
import { gistOf, isInstruction, type Message } from './message.ts';
import { addUsage } from './reply.ts';

/**
 * Two views of one conversation as one, in whichever order they came. Apps send the whole history, a window of it or
 * only the new turn, and each message is kept once.
 */
export function merge(stored: Conversation, added: Conversation): Conversation {
  if (added.parts.every(({ id }) => stored.parts.some((part) => part.id === id))) return stored;
  if (added.complete) return added;
  const [earlier, later] = added.at >= stored.at ? [stored, added] : [added, stored];
  // A conversation keeps the arm that it began on, unless it goes on into a new canary.
  const joined = later.rolloutId !== undefined && later.rolloutId !== earlier.rolloutId;
  const { rolloutId, arm, releaseId } = joined ? later : earlier;
  return {
    ...later,
    ...transcriptOf(earlier, later),
    id: stored.id,
    rolloutId,
    arm,
    releaseId,
    fault: joined ? later.fault : (earlier.fault ?? later.fault),
    category: stored.category ?? added.category,
    classified: stored.classified,
    user: earlier.user ?? later.user,
    traceId: later.traceId ?? earlier.traceId,
    hostedTools: earlier.hostedTools || later.hostedTools,
    usage: addUsage(earlier.usage, later.usage),
    latencyMs:
      earlier.latencyMs === undefined || later.latencyMs === undefined
        ? undefined
        : earlier.latencyMs + later.latencyMs,
  };
}

type Transcript = Pick<Conversation, 'messages' | 'parts'>;

function transcriptOf(earlier: Conversation, later: Conversation): Transcript {
  // The usual case: all of one comes before all of the other, and nothing that is stored needs working out again.
  if (later.parts.length === 1) return extend(earlier, later);
  const [first = earlier, ...rest] = [earlier, later]
    .flatMap(split)
    .sort((a, b) => (a.parts[0]?.at ?? 0) - (b.parts[0]?.at ?? 0));
  return rest.reduce(extend, first);
}

function split({ messages, parts }: Transcript): Transcript[] {
  let end = 0;
  return parts.map((part) => {
    end += part.count;
    return { messages: messages.slice(end - part.count, end), parts: [part] };
  });
}

function extend(sofar: Transcript, next: Transcript): Transcript {
  const instructions = leadingInstructions(next.messages);
  const body = next.messages.slice(instructions.length);
  const opening = leadingInstructions(sofar.messages).length;
  const [keep, skip] = overlap(sofar.messages, next.parts[0]?.continues ? Infinity : opening, body);

  const kept = sofar.messages.slice(0, keep);
  const same = instructions.map(gistOf).join() === currentInstructions(kept).map(gistOf).join();
  const rewritten =
    keep === 0 ? instructions : same ? [] : instructions.map((message) => ({ ...message, replaces: true }));
  const own = [...rewritten, ...body.slice(skip)];
  let left = keep;
  const shortened = sofar.parts.map((part): Part => {
    const count = Math.min(part.count, left);
    left -= count;
    return { ...part, count };
  });
  return {
    messages: [...kept, ...own],
    parts: [...shortened, ...next.parts.map((part) => ({ ...part, count: own.length }))],
  };
}

/**
 * How many stored messages stay, and how many of a request's are among them. A reply that was asked for again is dropped.
 * `opening` is where the request would begin if it held the whole history.
 */
function overlap(stored: Message[], opening: number, body: Message[]): [keep: number, skip: number] {
  const known = stored.map(gistOf);
  const sent = body.map(gistOf);
  const turns = [...known.keys()].filter((at) => at >= opening && !stored[at]?.replaces);
  let common = 0;
  while (common < sent.length && sent[common] === known[turns[common] ?? -1]) common++;
  const shared = (turns[common - 1] ?? 0) + 1;
  // Once a conversation has gone on, its opening words are more likely said again than asked again.
  const saidAgain = !body.slice(0, common).some(isAnswer) && stored.slice(shared).some(({ role }) => role === 'user');
  if (common > 0 && (common === turns.length || (common >= sent.length - 1 && !saidAgain))) return [shared, common];

  // The history was cut or rewritten. What follows its last answer is new, even if the user has said the same before.
  const lastAnswer = body.slice(0, -1).findLastIndex(isAnswer);
  for (let at = lastAnswer; at >= 0; at--) {
    const match = known.lastIndexOf(sent[at] ?? '');
    if (match >= 0) return [match + 1, at + 1];
  }

  // A request that got no answer is often sent again.
  const unanswered = stored.slice(stored.findLastIndex(isAnswer) + 1).filter((message) => !isInstruction(message));
  return [stored.length, unanswered.every((message, at) => gistOf(message) === sent[at]) ? unanswered.length : 0];
}

const isAnswer = ({ role }: Message): boolean => role === 'assistant';
