import { withKey } from '../providers/keys.ts';
import { canonicalText, isAnswer, isInstruction, type Message } from '../providers/message.ts';
import { type Release, sharesProviderState } from '../providers/release.ts';
import { WIRES } from '../providers/wires/index.ts';
import type { ResponseLink } from '../store/traffic/response-links.ts';
import { type Assignment, assignArm, liveCanary, type Route } from '../traffic/route.ts';
import type { AppRequest } from './request.ts';

// The pure rules for which release answers a request, and whether the baseline may answer in the candidate's place.

/** Assigns a request that continues no stored response. */
export function assignRequest(route: Route, request: AppRequest, now: number): Assignment {
  const canary = liveCanary(route, now);
  // A conversation object is stored by one provider, so it can join a canary only if both releases can read it.
  const joins = canary && (!request.state.conversation || sharesProviderState(canary.candidate, route.baseline));
  return joins ? assignArm(route, conversationKey(request), now) : { arm: 'baseline', release: route.baseline };
}

/**
 * Assigns a request that continues a stored response. The chain stays on its release while that is on the route. After a
 * switch or a rollback it moves to the baseline, unless the baseline's provider does not have its history.
 */
export function assignContinuation(route: Route, link: ResponseLink<Release> | undefined, now: number): Assignment {
  const { baseline } = route;
  const canary = liveCanary(route, now);
  if (!link) return { arm: 'baseline', release: baseline };
  const rolloutId = link.rolloutId === canary?.rolloutId ? link.rolloutId : undefined;
  if (canary && link.release.id === canary.candidate.id)
    return { arm: 'candidate', release: canary.candidate, rolloutId };
  const release = withKey(link.release, route.keys ?? []);
  return sharesProviderState(release, baseline)
    ? { arm: 'baseline', release: baseline, rolloutId }
    : { arm: link.arm, release };
}

/** Whether the baseline may answer if the candidate fails. It cannot when only the candidate's provider has the history. */
export function canFallBack(
  { baseline, baselineGone }: Route,
  { state }: AppRequest,
  { arm, release }: Assignment,
): boolean {
  return (
    arm === 'candidate' && !baselineGone && (state.previous === undefined || sharesProviderState(release, baseline))
  );
}

/** Whether both releases may be called at once. Their parameter rules are checked too, since a rule can add a hosted tool. */
export function canHedge({ baseline }: Route, { api, body }: AppRequest, { release }: Assignment): boolean {
  return [body, release.params.set, baseline.params.set].every((fields) => WIRES[api].isRepeatable(fields));
}

/** The same for every request of a conversation, which keeps the conversation on one arm. */
function conversationKey({ api, body, conversationId, user }: AppRequest): string {
  if (conversationId !== undefined) return conversationId;
  const messages = WIRES[api].readRequest(body)?.request.messages;
  if (messages) return `${user}\n${openingText(messages)}`;
  // Requests that cannot be read must be split between the arms too.
  const items = [body.messages ?? body.input].flat() as ({ role?: unknown } | undefined)[];
  return `${user}\n${JSON.stringify(items.find((item) => item?.role === 'user'))}`;
}

/** The text up to the first answer. Instructions are left out, since apps rewrite them from turn to turn. */
function openingText(messages: Message[]): string {
  const firstQuestion = messages.findIndex(({ role }) => role === 'user');
  const firstAnswer = messages.findIndex((message, at) => isAnswer(message) && at > firstQuestion);
  const opening = messages.slice(0, firstAnswer < 0 ? undefined : firstAnswer);
  return opening
    .filter((message) => !isInstruction(message))
    .map(canonicalText)
    .join('\n');
}
