import { isDeepStrictEqual } from 'node:util';
import type { Conversation } from '../models/conversation.ts';
import type { Release } from '../models/release.ts';
import { bringsInstructions } from '../models/request.ts';

/** What the last week says about whether a release would reach traffic. */
export interface Reach {
  recent: Pick<Conversation, 'source' | 'messages' | 'params'>[];
  /** Whether an app has asked for the route, and so applies releases itself. */
  routeAsked: boolean;
}

/** The ways in which a rollout's change would never be seen by a user, so that its shadow and canary would test nothing. */
export function unreached(baseline: Release, candidate: Release, { recent, routeAsked }: Reach): string[] {
  if (recent.length === 0)
    return ['No traffic has come in for a week. The shadow and the canary need some: connect the app first.'];
  if (!routeAsked && recent.every(({ source }) => source !== 'gateway')) {
    return [
      'The app sends its traffic, but neither uses the gateway nor asks for the route, so no user would ever get the candidate.',
    ];
  }
  const served = routeAsked ? [] : recent.filter(({ source }) => source === 'gateway');
  const overridden = (
    part: 'prompt' | 'tools',
    what: string,
    brings: (conversation: Reach['recent'][number]) => boolean,
  ): string[] =>
    served.length > 0 && !isDeepStrictEqual(baseline[part], candidate[part]) && served.every(brings)
      ? [
          `The app sends ${what}, so the candidate's ${part} would never reach traffic. Leave that to the gateway, or take it from the route.`,
        ]
      : [];
  return [
    ...overridden('prompt', 'its own system message', ({ messages }) => bringsInstructions({ messages })),
    ...overridden('tools', 'its own tools', ({ params }) => params.tools !== undefined),
  ];
}
