import { request } from 'undici';
import type { LinkView } from '../api/calendar.ts';
import type { CheckView, ModelView } from '../api/models.ts';
import type { NoticeView } from '../api/notices.ts';
import type { DecisionView, RolloutReport, RolloutView } from '../api/shapes.ts';
import type { Started, StartRequest } from '../api/start.ts';
import type { AppliedView } from '../api/suites.ts';
import type { TrafficStats } from '../api/traffic/endpoints.ts';
import type { Imported } from '../evals/imported.ts';
import type { DecisionKind } from '../evals/rollout.ts';
import type { Suite } from '../evals/suite.ts';
import { InputError, messageOf } from '../models/errors.ts';
import type { Connection } from './connection.ts';
import { Refused } from './output.ts';

const TIMEOUT_MS = 60_000;

export interface DecisionRequest {
  step?: string;
  evidence?: string;
  reason?: string;
  percent?: number;
}

const only = (suite: string | undefined): string => (suite ? `?suite=${encodeURIComponent(suite)}` : '');

/** The API, as the commands use it. */
export class Client {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  apply(suite: Suite, reason?: string): Promise<AppliedView> {
    return this.#request('/api/suites', { suite, reason });
  }

  createToken(name: string, role: string): Promise<{ token: string }> {
    return this.#request('/api/tokens', { name, role });
  }

  notices(suite?: string): Promise<NoticeView[]> {
    return this.#request(`/api/notices${only(suite)}`);
  }

  addTestNotice(suite?: string): Promise<{ channels: string[] }> {
    return this.#request('/api/notices/test', { suite });
  }

  models(): Promise<ModelView[]> {
    return this.#request('/api/models');
  }

  checkModels(): Promise<CheckView> {
    return this.#request('/api/models/check', {});
  }

  async createCalendarLink(name?: string): Promise<{ id: string; url: string }> {
    const { id, path } = await this.#request<{ id: string; path: string }>('/api/calendar/links', { name });
    return { id, url: this.#connection.url.replace(/\/+$/, '') + path };
  }

  calendarLinks(): Promise<LinkView[]> {
    return this.#request('/api/calendar/links');
  }

  revokeCalendarLink(id: string): Promise<{ id: string }> {
    return this.#request(`/api/calendar/links/${encodeURIComponent(id)}/revoke`, {});
  }

  start(rollout: StartRequest): Promise<Started> {
    return this.#request('/api/rollouts', rollout);
  }

  list(suite?: string): Promise<RolloutView[]> {
    return this.#request(`/api/rollouts${only(suite)}`);
  }

  status(id: string): Promise<RolloutView> {
    return this.#request(`/api/rollouts/${encodeURIComponent(id)}`);
  }

  report(id: string): Promise<RolloutReport> {
    return this.#request(`/api/rollouts/${encodeURIComponent(id)}/report`);
  }

  examples(id: string): Promise<object[]> {
    return this.#request(`/api/rollouts/${encodeURIComponent(id)}/examples`);
  }

  decide(id: string, kind: DecisionKind, decision: DecisionRequest): Promise<DecisionView> {
    return this.#request(`/api/rollouts/${encodeURIComponent(id)}/${kind}`, decision);
  }

  sendTraffic(conversations: Imported[], suite?: string): Promise<{ conversations: number }> {
    return this.#request('/api/traffic', { suite, conversations });
  }

  traffic(suite?: string): Promise<TrafficStats> {
    return this.#request(`/api/traffic${only(suite)}`);
  }

  deleteTraffic(which: { suite?: string; conversation?: string; user?: string }): Promise<{ deleted: number }> {
    return this.#request('/api/traffic/delete', which);
  }

  async #request<T>(path: string, body?: object): Promise<T> {
    const { url, token } = this.#connection;
    const { status, answer } = await request(url.replace(/\/+$/, '') + path, {
      headers: { authorization: `Bearer ${token.trim()}`, 'content-type': 'application/json' },
      signal: AbortSignal.timeout(TIMEOUT_MS),
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    })
      .then(async (reply) => ({
        status: reply.statusCode,
        answer: (await reply.body.json()) as T & { error?: string },
      }))
      .catch((error: Error) => {
        throw new InputError(`No answer from Changeover at ${url} (${messageOf(error)}). Check that it is running.`);
      });
    if (answer.error === undefined) return answer;
    throw [401, 403, 409].includes(status) ? new Refused(answer.error) : new InputError(answer.error);
  }
}
