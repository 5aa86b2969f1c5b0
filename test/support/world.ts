import { randomUUID } from 'node:crypto';
import type { Client as TemporalClient, WorkflowHandle } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { inject, vi } from 'vitest';
import type { StartRequest } from '../../api/rollouts/start.ts';
import { startApi } from '../../api/server.ts';
import { ApiClient, type DecisionRequest } from '../../cli/api-client.ts';
import { durationMs } from '../../project/schema/config.ts';
import type { DecisionKind, Role, StateName, Step } from '../../rollout/state.ts';
import { createToken } from '../../store/access/tokens.ts';
import { migrate, openDatabase } from '../../store/database.ts';
import { rolloutById, withRouteLock } from '../../store/rollouts/rollouts.ts';
import { loadRoutes } from '../../store/routes/routes.ts';
import { SCHEDULES } from '../../temporal-config/schedules.ts';
import type { Arm } from '../../traffic/route.ts';
import { startWorker } from '../../worker/worker.ts';
import { type Script, scriptedProvider, wordJudge } from './provider.ts';
import { newDatabase, newNamespace } from './servers.ts';
import { CATEGORIES, smallSuite } from './suite.ts';
import { type Chat, saveChats } from './traffic.ts';
import { until } from './waiting.ts';

const PEOPLE: Record<string, Role> = {
  root: 'admin',
  lena: 'lead',
  ana: 'approver',
  ben: 'approver',
  vic: 'viewer',
  shop: 'app',
};
const PATIENCE = { timeout: 270_000, interval: 120 };

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;

export type World = Awaited<ReturnType<typeof startWorld>>;
export type Story = Awaited<ReturnType<typeof startStory>>;

/** The API and a worker on real Temporal and PostgreSQL, with the workflows' clock in the test's hands. */
export async function startWorld({
  realTime = false,
  prepare = async (_temporal: TemporalClient): Promise<unknown> => undefined,
} = {}) {
  const databaseUrl = await newDatabase();
  const db = openDatabase(databaseUrl);
  await migrate(db);
  const temporal = await newNamespace();
  await prepare(temporal.client);
  // Routines run only when a test fires them. The API leaves a paused Schedule paused.
  for (const schedule of SCHEDULES) await temporal.client.schedule.create({ ...schedule, state: { paused: true } });
  const worker = await startWorker(db, temporal.settings, {
    codePath: inject('bundles')[realTime ? 'real' : 'virtual'],
  });
  const api = await startApi(db, temporal.settings, { host: '127.0.0.1', port: 0 });
  const tokens: Record<string, string> = {};
  for (const [name, role] of Object.entries(PEOPLE)) tokens[name] = await createToken(db, { name, role }, 'test');
  const closers: (() => Promise<void>)[] = [];

  return {
    db,
    databaseUrl,
    url: api.url,
    tokens,
    temporal: temporal.client,
    temporalSettings: temporal.settings,
    as: (name: string) => new ApiClient({ url: api.url, token: tokens[name] }),
    closers,
    async stop() {
      await Promise.all([api.stop(), worker.stop()]);
      await Promise.all([temporal.close(), db.destroy(), ...closers.map((close) => close())]);
    },
  };
}

/** For tests that are not about time: the shadow reads yesterday's traffic at once, and the canary looks twice a day. */
export const BRISK = { rollout: { shadow: { duration: '0s', lookback: '1d' }, canary: { check_every: '12h' } } };

interface Setting {
  /** How the candidate answers. By default it is as right as the baseline. */
  candidate?: Script;
  config?: object;
  /** The rest of the suite, such as its calibration set. */
  files?: object;
  startedBy?: string;
  request?: StartRequest;
  /** The models of config/models.yaml. */
  listed?: object;
}

/** A suite of its own with its own provider, and a rollout of `new-2026-10` on it. Durations are the real ones. */
export async function startStory(
  world: World,
  { candidate = () => 'Also right.', config, files, request, listed, startedBy = 'lena' }: Setting = {},
) {
  const models: Record<string, Script> = {
    'old-2026-06': () => 'Right.',
    'judge-2026-06': wordJudge,
    'new-2026-10': candidate,
  };
  const provider = await scriptedProvider((call, response) => models[call.body.model](call, response));
  world.closers.push(provider.close);
  const suite = `shop-${randomUUID().slice(0, 8)}`;
  await world
    .as('root')
    .apply(
      smallSuite(
        provider.url,
        { suite, ...config },
        { ...(listed && { models: { providers: { main: { base_url: provider.url } }, models: listed } }), ...files },
      ),
    );

  const hasLookback = JSON.stringify(config ?? {}).includes('lookback');
  const route = async () => {
    const found = (await loadRoutes(world.db)).find((one) => one.suite === suite);
    return { baseline: found?.baseline.model, canary: found?.canary?.candidate.model };
  };
  const start = async (model: string, rest: StartRequest = {}) => {
    const { id } = await world
      .as(startedBy)
      .start({ suite, model, percent: 50, acceptUncalibrated: 'It judges by one word.', ...rest });
    return { suite, provider, models, route, ...controls(world, suite, id ?? '', hasLookback) };
  };
  return { ...(await start('new-2026-10', request)), start };
}

function controls(world: World, suite: string, id: string, hasLookback: boolean) {
  const workflow = world.temporal.workflow.getHandle(id);
  const status = () => world.as('vic').status(id);
  const clock = () => workflow.query<{ now: number; idle: boolean }>('clock');
  const decide = (name: string, kind: DecisionKind, request: DecisionRequest = {}) =>
    world.as(name).decide(id, kind, kind === 'approve' ? request : { reason: 'For the test', ...request });

  const row = () => rolloutById(world.db, id);

  async function reaches(step: Step, state: StateName) {
    const found = async () => {
      const { place, ending } = await row();
      if ((place?.step ?? 'suite') !== step || (ending ?? place?.state ?? 'running') !== state) return false;
      const view = await status();
      return view.step === step && view.state === state && view;
    };
    return until(found, async () => {
      const view = await status();
      return `Expected ${step} ${state}, and it is ${view.step} ${view.state}: ${JSON.stringify(view.gates[view.step]?.findings)}`;
    });
  }

  const idle = () => until(async () => (await row()).ending || (await clock()).idle);

  /** Lets time pass, and waits until the workflow has done all that fell due. */
  const advance = async (duration: string) => {
    await idle();
    await workflow.signal('advance', durationMs(duration));
    await idle();
  };

  /** Conversations in each category, spread evenly over the time to come. */
  const traffic = async (
    each: number,
    over: string,
    {
      arm,
      ago = '0s',
      wrong = () => false,
      fields = {},
    }: {
      fields?: Partial<Chat>;
      arm?: Arm;
      ago?: string;
      wrong?: (category: string, at: number) => boolean;
    } = {},
  ) => {
    await idle();
    const { now } = await clock();
    const conversations = CATEGORIES.flatMap((category) =>
      Array.from(
        { length: each },
        (_, at): Chat => ({
          suite,
          id: randomUUID(),
          messages: [
            { role: 'user', content: `Live question ${at} about ${category}` },
            { role: 'assistant', content: wrong(category, at) ? 'WRONG.' : 'Right.' },
          ],
          // Some come with no category, for the judge to classify.
          category: at % 10 === 0 ? undefined : category,
          ...(arm && { arm, rolloutId: id }),
          ...fields,
          at: now - durationMs(ago) + Math.round((durationMs(over) * (at + 0.5)) / each),
        }),
      ),
    );
    await saveChats(world.db, conversations);
    return conversations;
  };

  const pass = {
    suite: () => reaches('suite', 'awaiting_approval'),
    async shadow() {
      await pass.suite();
      await traffic(60, '20h', { ago: hasLookback ? '21h' : '0s' });
      await decide('ana', 'approve', { step: 'suite' });
      if (!hasLookback) await advance('24.5h');
      return reaches('shadow', 'awaiting_approval');
    },
    async canary() {
      await intoCanary();
      await traffic(120, '70h', { arm: 'candidate' });
      await traffic(120, '70h', { arm: 'baseline' });
      await advance('72.5h');
      return reaches('canary', 'awaiting_approval');
    },
  };
  const intoCanary = async () => {
    await pass.shadow();
    await decide('ana', 'approve', { step: 'shadow' });
    await idle();
  };

  /** Sends a signal as Temporal's own tools would, and waits for the workflow's answer. */
  const signal = async (kind: DecisionKind, payload: unknown) => {
    const before = new Set((await status()).decisions.map((decision) => decision.id));
    await workflow.signal(kind, payload);
    return vi.waitUntil(
      async () => (await status()).decisions.find((one) => !before.has(one.id) && one.outcome !== 'pending'),
      PATIENCE,
    );
  };

  /** Fails the next look at the canary, which is held at its lease meanwhile. */
  const failLook = (start?: () => Promise<unknown>) =>
    withRouteLock(world.db, suite, async () => {
      await start?.();
      await failActivity(world, id, 'canaryGate');
    });

  const historyText = async () => textIn(await workflow.fetchHistory());

  return {
    id,
    workflow,
    historyText,
    failLook,
    status,
    clock,
    decide,
    signal,
    reaches,
    advance,
    traffic,
    pass,
    intoCanary,
  };
}

/** Fails a running activity for good, as if its attempts had run out. */
export function failActivity({ temporal }: World, workflowId: string, type: string) {
  return vi.waitFor(async () => {
    const { pendingActivities } = (await temporal.workflow.getHandle(workflowId).describe()).raw;
    const activityId = pendingActivities?.find(
      (one) => one.activityType?.name === type && one.lastStartedTime,
    )?.activityId;
    if (!activityId) throw new Error(`No ${type} is running.`);
    await temporal.activity.fail({ workflowId, activityId }, ApplicationFailure.nonRetryable('For the test'));
  }, PATIENCE);
}

/** The history of each run of a workflow, oldest first. */
export async function runsOf(world: World, workflowId: string, runId?: string): Promise<History[]> {
  const history = await world.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
  const earlier = history.events?.[0].workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
  return [...(earlier ? await runsOf(world, workflowId, earlier) : []), history];
}

/** Every text in a value. Temporal's payloads are bytes, which JSON would show as numbers or base64. */
export function textIn(value: unknown): string {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return value && typeof value === 'object' ? Object.entries(value).flat().map(textIn).join(' ') : String(value);
}
