import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { ModelCall } from './calls.ts';

// A label's values come from the code or from applied config, never from a request, so their number is bounded.
export const registry = new Registry();

const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];
const named = <Label extends string>(
  name: string,
  help: string,
  ...labelNames: Label[]
): { name: string; help: string; labelNames: Label[]; registers: Registry[] } => ({
  name: `changeover_${name}`,
  help,
  labelNames,
  registers: [registry],
});

export const apiRequests = new Histogram({
  ...named('api_request_seconds', 'Requests to the API.', 'route', 'status'),
  buckets: SECONDS,
});

const gatewayRequests = new Histogram({
  ...named('gateway_request_seconds', 'Requests that went to a provider, to the last byte.', 'suite', 'arm', 'status'),
  buckets: SECONDS,
});
const gatewayFallbacks = new Counter(
  named('gateway_fallbacks_total', 'Requests that the candidate failed and the baseline was asked.', 'suite'),
);
export const gatewayRefusals = new Counter(
  named('gateway_refusals_total', 'Requests that the gateway refused.', 'code'),
);
export const gatewayWaiting = new Gauge(named('gateway_waiting_bytes', 'Traffic that is not stored yet.', 'place'));
export const gatewayDropped = new Counter(named('gateway_dropped_total', 'Traffic that was not stored.', 'reason'));

export const activityAttempts = new Counter(
  named('activities_total', 'Attempts at activities.', 'activity', 'outcome'),
);

export const failingWork = new Gauge(named('failing', 'Background work whose last round failed.', 'work'));

const modelCalls = new Histogram({
  ...named('model_call_seconds', 'Calls that Changeover itself made to models.', 'model', 'outcome'),
  buckets: SECONDS,
});
const modelTokens = new Counter(named('model_tokens_total', 'Tokens that those calls used.', 'model', 'type'));

export function countCall({ model, error, ms, usage }: ModelCall): void {
  modelCalls.observe({ model, outcome: error ?? 'ok' }, ms / 1000);
  if (usage) for (const type of ['input', 'output'] as const) modelTokens.inc({ model, type }, usage[type]);
}

/** The gateway calls this for every request, once its reply has gone. */
export function countGatewayRequest(
  suite: string,
  { arm = 'baseline', fault, latencyMs = 0 }: { arm?: string; fault?: string; latencyMs?: number },
  status: number,
): void {
  gatewayRequests.observe({ suite, arm, status: statusClass(status) }, latencyMs / 1000);
  if (fault) gatewayFallbacks.inc({ suite });
}

/** 2xx, 4xx and so on. */
export function statusClass(status: number): string {
  return `${Math.floor(status / 100)}xx`;
}
