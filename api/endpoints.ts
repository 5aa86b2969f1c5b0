import { z } from 'zod';
import { peopleEndpoints } from './access/people.ts';
import { auditEndpoints } from './audit.ts';
import { calendarEndpoints } from './calendar.ts';
import { decisionEndpoints } from './decisions.ts';
import { type Endpoint, endpoint } from './endpoint.ts';
import { evidenceDetailEndpoints } from './exhibits.ts';
import { modelEndpoints } from './models.ts';
import { noticeEndpoints } from './notices.ts';
import { statusEndpoints } from './online/health.ts';
import { labelEndpoints } from './online/labels.ts';
import { onlineEndpoints } from './online/report.ts';
import { reviewEndpoints } from './online/review.ts';
import { openApiDocument } from './openapi.ts';
import { rolloutEndpoints } from './rollouts.ts';
import { startEndpoint } from './start.ts';
import { suiteEndpoints } from './suites.ts';
import { tokenEndpoints } from './tokens.ts';
import { trafficEndpoints } from './traffic/endpoints.ts';
import { routeEndpoint } from './traffic/route.ts';
import { signalsEndpoint } from './traffic/signals.ts';

export const endpoints: Endpoint[] = [
  ...suiteEndpoints,
  ...tokenEndpoints,
  ...peopleEndpoints,
  ...auditEndpoints,
  ...noticeEndpoints,
  ...modelEndpoints,
  ...calendarEndpoints,
  startEndpoint,
  ...rolloutEndpoints,
  ...evidenceDetailEndpoints,
  ...decisionEndpoints,
  ...trafficEndpoints,
  routeEndpoint,
  signalsEndpoint,
  ...onlineEndpoints,
  ...reviewEndpoints,
  ...labelEndpoints,
  ...statusEndpoints,
  endpoint(
    { method: 'get', path: '/api/openapi.json', summary: 'This document', action: 'read', input: z.object({}) },
    async () => ({
      body: openApiDocument(endpoints),
    }),
  ),
];
