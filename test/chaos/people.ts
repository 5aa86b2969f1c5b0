import { setTimeout as sleep } from 'node:timers/promises';
import type { DecisionView, RolloutView } from '../../api/rollouts/schemas.ts';
import type { Step } from '../../evals/gates/step.ts';
import { between, seeded } from '../../examples/simulator/random.ts';
import type { DecisionKind } from '../../rollout/decisions.ts';
import type { Ending } from '../../rollout/state.ts';
import type { RouteView } from '../../traffic/route-schemas.ts';
import { EMAIL } from './provider.ts';
import { ask, patiently, type Scene } from './scene.ts';

/** What becomes of a rollout, and how it must end. Each is also the name of its candidate. */
export const PLOTS = {
  good: 'switched',
  worse: 'rolled_back',
  aborted: 'aborted',
  undone: 'rolled_back',
  terminated: 'aborted',
  locked: 'aborted',
  broken: 'aborted',
} satisfies Record<string, Ending>;
export type Plot = keyof typeof PLOTS;

export const REASON = `After a complaint from ${EMAIL}`;

export interface Story {
  suite: string;
  plot: Plot;
  model: string;
  id?: string;
  /** The latest status. */
  view?: RolloutView;
  /** When the second approval of each step was first sent. Nothing that follows the step may come earlier. */
  approvedAt: Partial<Record<Step, number>>;
  /** When all traffic moved, by the server. */
  switchedAt?: number;
  acknowledged: DecisionView[];
  /** When its people saw that it was over. */
  overAt?: number;
  /** As it was just after the ending. */
  route?: RouteView;
}

export const modelOf = (name: string) => `${name}-2026-10`;

/** One rollout after another on a suite, until the kills are over. */
export async function rollOut(scene: Scene, suite: string, plots: Plot[], stories: Story[]) {
  for (let at = 0; !scene.killsDone; at++) {
    const plot = plots[at % plots.length];
    const story = { suite, plot, model: `${plot}${stories.length}`, approvedAt: {}, acknowledged: [] };
    stories.push(story);
    await play(scene, story);
  }
}

async function play(scene: Scene, story: Story) {
  const { suite, plot, approvedAt } = story;
  const random = seeded(`${scene.seed}/${story.model}`);
  const model = modelOf(story.model);
  // A start whose answer was lost may have been stored.
  const id = await ask(scene, 'root', async (api) => {
    const earlier = (await api.list(suite)).find(({ candidate }) => candidate === model);
    return (earlier ?? (await api.start({ suite, model, acceptUncalibrated: REASON }))).id as string;
  });
  story.id = id;
  const route = () => ask(scene, 'root', (api) => api.get<RouteView>(`/api/suites/${suite}/route`));
  const decide = async (name: string, kind: DecisionKind, fields: object = {}) => {
    story.acknowledged.push(await ask(scene, name, (api) => api.decide(id, kind, { reason: REASON, ...fields })));
  };

  async function answer({ step, state }: RolloutView, evidence: string) {
    if (state === 'blocked')
      return decide('ana', plot === 'locked' || plot === 'broken' ? 'abort' : 'extend', { step, evidence });
    // Whoever started it does not count, and nobody counts twice.
    await Promise.all(['root', 'ana', 'ana'].map((name) => decide(name, 'approve', { step, evidence })));
    await sleep(between(random, 200, 1000));
    if (step === 'canary' && plot === 'aborted') return decide('ben', 'abort');
    if (step === 'canary' && plot === 'terminated') return terminate(scene, id);
    approvedAt[step] ??= Date.now();
    return decide('ben', 'approve', { step, evidence });
  }

  const answered = new Set<string>();
  for (;;) {
    const view = await ask(scene, 'root', (api) => api.status(id));
    story.view = view;
    if (view.ended) break;
    const evidence = view.gates[view.step]?.evidence;
    if (view.state !== 'running' && evidence && !answered.has(evidence)) {
      answered.add(evidence);
      await answer(view, evidence);
    }
    await sleep(250, undefined, { signal: scene.over });
  }
  if (story.view.state === 'switched') story.switchedAt = Date.parse(story.view.ended?.at ?? '');
  if (plot === 'undone') await decide('ben', 'rollback');
  story.overAt = Date.now();
  story.route = await route();
}

function terminate(scene: Scene, id: string) {
  const workflow = scene.temporal.workflow.getHandle(id);
  return patiently(scene, async () => {
    if ((await workflow.describe()).status.name === 'RUNNING') await workflow.terminate();
  });
}
