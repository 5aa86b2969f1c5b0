import { z } from 'zod';
import type { Release } from '../../providers/release.ts';
import { recordRouteRequest } from '../../store/routes/routes.ts';
import { assignArm, liveCanary } from '../../traffic/route.ts';
import { AppRelease, Arm, RouteView } from '../../traffic/route-schemas.ts';
import { endpoint } from '../http/endpoint.ts';
import { requireIntake } from '../traffic/ingest.ts';

/** The extra fields are set when the request names a conversation. */
const AssignedRoute = RouteView.extend({
  arm: Arm.optional(),
  release: AppRelease.optional(),
  rolloutId: z.string().optional(),
});

export const routeEndpoint = endpoint(
  {
    method: 'get',
    path: '/api/suites/:id/route',
    summary: 'The releases that serve a suite now and, given a conversation id, its arm and release',
    action: 'send',
    input: z.object({ conversation: z.string().min(1).optional() }),
    reply: AssignedRoute,
  },
  async ({ db, caller, id }, { conversation }) => {
    const { route } = await requireIntake(db, id, caller.suites);
    await recordRouteRequest(db, route.suite);
    const now = Date.now();
    const canary = liveCanary(route, now);
    const view: RouteView = {
      suite: route.suite,
      baseline: appRelease(route.baseline),
      knownPrompts: route.knownPrompts ?? [],
      canary: canary
        ? {
            rolloutId: canary.rolloutId,
            percent: canary.percent,
            candidate: appRelease(canary.candidate),
            leaseMs: canary.leaseUntil - now,
          }
        : null,
    };
    const assignment = conversation === undefined ? undefined : assignArm(route, conversation, now);
    return { body: { ...view, ...(assignment && { ...assignment, release: appRelease(assignment.release) }) } };
  },
);

function appRelease({ provider, ...release }: Release): AppRelease {
  return { ...release, baseUrl: provider.baseUrl };
}
