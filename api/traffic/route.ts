import { z } from 'zod';
import type { Release } from '../../models/release.ts';
import { assign, liveCanary, type RouteView, type Served } from '../../models/route.ts';
import { noteRouteAsked } from '../../store/traffic.ts';
import { endpoint } from '../endpoint.ts';
import { intakeFor } from './ingest.ts';

export const routeEndpoint = endpoint(
  {
    method: 'get',
    path: '/api/suites/:id/route',
    summary: 'The releases that serve a suite now and, given a conversation id, its arm and release',
    action: 'send',
    input: z.object({ conversation: z.string().min(1).optional() }),
  },
  async ({ db, caller, id }, { conversation }) => {
    const { route } = await intakeFor(db, id, caller.suites);
    await noteRouteAsked(db, route.suite);
    const now = Date.now();
    const canary = liveCanary(route, now);
    const view: RouteView = {
      suite: route.suite,
      baseline: served(route.baseline),
      knownPrompts: route.knownPrompts ?? [],
      canary: canary
        ? {
            rolloutId: canary.rolloutId,
            percent: canary.percent,
            candidate: served(canary.candidate),
            leaseMs: canary.leaseUntil - now,
          }
        : null,
    };
    const assignment = conversation === undefined ? undefined : assign(route, conversation, now);
    return { body: { ...view, ...(assignment && { ...assignment, release: served(assignment.release) }) } };
  },
);

function served({ provider, ...release }: Release): Served {
  return { ...release, baseUrl: provider.baseUrl };
}
