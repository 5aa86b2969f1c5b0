import { Router } from 'express';
import type { Services } from './endpoint.ts';

export function healthRouter(_services: Services): Router {
  return Router().get('/api/health', (_request, response) => void response.json({ ok: true }));
}
