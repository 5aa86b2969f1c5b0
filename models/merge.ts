import {
  type Conversation,
  currentInstructions,
  leadingInstructions,
  MAX_MESSAGES,
  type Part,
} from './conversation.ts';
import { gistOf, isInstruction, type Message } from './message.ts';
import { addUsage } from './reply.ts';

export const MAX_PARTS = 2000;
const MAX_CHARACTERS = 16 * 2 ** 20;

/**
 * Two views of one conversation as one, in whichever order they came. Apps send the whole history, a window of it or
 * only the new turn, and each message is kept once.
 */
export function merge(stored: Conversation, added: Conversation): Conversation {
  if (added.parts.every(({ id }) => stored.parts.some((part) => part.id === id))) return stored;
  if (added.complete) return added;
  // An id that is used for ever must not grow for ever. Its time stays too, so that it settles and expires.
  if (isFull(stored)) {
    const fault = stored.fault ?? (added.rolloutId === stored.rolloutId ? added.fault : undefined);
    return { ...stored, fault, parts: stored.parts.with(-1, { ...(stored.parts.at(-1) as Part), textLost: true }) };
  }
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

/** Adds many views, given in order of time. Each late one reworks all that follows it, so those go in as one. */
export function mergeAll([first, ...rest]: Conversation[]): Conversation {
  const stored = first as Conversation;
  const known = new Set(stored.parts.map(({ id }) => id));
  const added = rest.filter(({ parts }) => !parts.every(({ id }) => known.has(id)));
  const room = Math.max(0, MAX_PARTS - stored.parts.length);
  const late = added.splice(0, Math.min(added.filter(({ at }) => at < stored.at).length, room));
  return added.reduce(merge, late.length > 0 ? merge(stored, late.reduce(merge)) : stored);
}

function isFull({ messages, parts }: Conversation): boolean {
  return (
    parts.length >= MAX_PARTS ||
    messages.length >= MAX_MESSAGES ||
    messages.reduce((sum, message) => sum + gist(message).length, 0) >= MAX_CHARACTERS
  );
}

const gists = new WeakMap<Message, string>();

/** Worked out once for a message, however many requests are merged after it. */
function gist(message: Message): string {
  let known = gists.get(message);
  if (known === undefined) {
    known = gistOf(message);
    gists.set(message, known);
  }
  return known;
}

type Transcript = Pick<Conversation, 'messages' | 'parts'>;

function transcriptOf(earlier: Conversation, later: Conversation): Transcript {
  // The usual case: all of one comes before all of the other, and nothing that is stored needs working out again.
  if (later.parts.length === 1) return extend(earlier, later);
  const own = split(later);
  const pieces = [...split(earlier), ...own].sort((a, b) => (a.parts[0]?.at ?? 0) - (b.parts[0]?.at ?? 0));
  // Nor does what was stored from before the one that came late.
  const settled = pieces.splice(0, pieces.findIndex((piece, at) => piece !== own[at]) || 1);
  return pieces.reduce(extend, {
    messages: settled.flatMap(({ messages }) => messages),
    parts: settled.flatMap(({ parts }) => parts),
  });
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
  const same = instructions.map(gist).join() === currentInstructions(kept).map(gist).join();
  const rewritten =
    keep === 0 ? instructions : same ? [] : instructions.map((message) => ({ ...message, replaces: true }));
  const own = [...rewritten, ...body.slice(skip)];
  let left = keep;
  const shortened = sofar.parts.map((part): Part => {
    const count = Math.min(part.count, left);
    left -= count;
    return count === part.count ? part : { ...part, count };
  });
  return {
    messages: kept.concat(own),
    parts: shortened.concat(next.parts.map((part) => ({ ...part, count: own.length }))),
  };
}

/**
 * How many stored messages stay, and how many of a request's are among them. A reply that was asked for again is dropped.
 * `opening` is where the request would begin if it held the whole history.
 */
function overlap(stored: Message[], opening: number, body: Message[]): [keep: number, skip: number] {
  const sent = body.map(gist);
  let [common, shared] = [0, 1];
  let differs = false;
  for (let at = opening; at < stored.length && !differs; at++) {
    const message = stored[at] as Message;
    if (message.replaces) continue;
    differs = gist(message) !== sent[common];
    if (!differs) [common, shared] = [common + 1, at + 1];
  }
  // Once a conversation has gone on, its opening words are more likely said again than asked again.
  const saidAgain = !body.slice(0, common).some(isAnswer) && stored.slice(shared).some(({ role }) => role === 'user');
  if (common > 0 && (!differs || (common >= sent.length - 1 && !saidAgain))) return [shared, common];

  // The history was cut or rewritten. What follows its last answer is new, even if the user has said the same before.
  const lastAnswer = body.slice(0, -1).findLastIndex(isAnswer);
  const places = new Map(sent.slice(0, lastAnswer + 1).map((said, at) => [said, at]));
  let [keep, skip] = [0, 0];
  for (let at = stored.length - 1; at >= 0 && skip <= lastAnswer; at--) {
    const place = places.get(gist(stored[at] as Message)) ?? -1;
    if (place >= skip) [keep, skip] = [at + 1, place + 1];
  }
  if (skip > 0) return [keep, skip];

  // A request that got no answer is often sent again.
  const unanswered = stored.slice(stored.findLastIndex(isAnswer) + 1).filter((message) => !isInstruction(message));
  return [stored.length, unanswered.every((message, at) => gist(message) === sent[at]) ? unanswered.length : 0];
}

const isAnswer = ({ role }: Message): boolean => role === 'assistant';
