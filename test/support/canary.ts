import type { Step } from '../../evals/gates/step.ts';
import { durationMs } from '../../project/schema/config.ts';
import { saveCalls } from '../../store/traffic/calls.ts';
import type { CallFacts } from '../../traffic/call.ts';
import { CATEGORIES } from './suite.ts';
import { packChat } from './traffic.ts';
import { until } from './waiting.ts';
import { MINIMAL, type Story, startStory, type World } from './world.ts';

/** Describes one conversation: its answers, and the facts that all its calls share. */
export interface ConversationSpec extends Partial<CallFacts> {
  answers?: (string | object)[];
  question?: unknown;
  params?: Record<string, unknown>;
  /** The facts of one call, by its position. */
  call?: (index: number) => Partial<CallFacts>;
}

/** Describes an arm's conversations. `n` counts from 0 in each category. */
export type ArmBehaviour = (n: number, category: string) => ConversationSpec;

const ONE_LOOK = { check_every: '7d' };

/** A rollout at the start of its canary, which by default has one look, at its end. */
export async function startCanary(world: World, canary: object = {}, setting: Parameters<typeof startStory>[1] = {}) {
  const shadow = MINIMAL.config.rollout.shadow;
  const story = await startStory(world, {
    ...setting,
    passWith: MINIMAL.passWith,
    config: { ...setting.config, rollout: { shadow, canary: { ...ONE_LOOK, ...canary } } },
  });
  await story.intoCanary();
  return story;
}

/** Stores `each` conversations for each category and arm, spread from now across the period `over`. */
export async function saveCanaryTraffic(
  world: World,
  story: Pick<Story, 'suite' | 'id' | 'clock'>,
  arms: Partial<Record<'baseline' | 'candidate', ArmBehaviour>>,
  { each = 100, over = '6d', batch = 'first' } = {},
) {
  const { now } = await story.clock();
  const calls = Object.entries(arms).flatMap(([arm, behaviour]) =>
    CATEGORIES.flatMap((category) =>
      Array.from({ length: each }, (_, n) => {
        const { answers = ['Right.'], question, ending, call, ...facts } = behaviour(n, category);
        const messages = answers.flatMap((answer, turn) => [
          { role: 'user', content: question ?? `Live question ${n}.${turn} about ${category}` },
          { role: 'assistant', ...(typeof answer === 'string' ? { content: answer } : answer) },
        ]);
        const at = now + Math.round((durationMs(over) * (n + 0.5)) / each);
        const own = { suite: story.suite, id: `${batch}-${arm}-${category}-${n}`, category, at, messages };
        const packed = packChat({ ...own, arm: arm as 'baseline', rolloutId: story.id, ...facts });
        const last = packed.at(-1);
        if (ending && last) last.facts.ending = ending;
        for (const [index, one] of packed.entries()) Object.assign(one.facts, call?.(index));
        return packed;
      }).flat(),
    ),
  );
  await saveCalls(world.db, calls);
}

/** Waits for a step's verdict, whatever it is. `outcome` is the state, then the topic or category of each deciding finding. */
export async function verdictOf(story: Pick<Story, 'status'>, step: Step = 'canary') {
  const view = await until(async () => {
    const now = await story.status();
    return (now.ended || (now.step === step && now.state !== 'running')) && now;
  });
  const findings = view.gates[step]?.findings.filter(({ verdict }) => verdict === view.gates[step]?.verdict) ?? [];
  return {
    view,
    outcome: [view.state, ...new Set(findings.map(({ topic, category }) => topic ?? category))].join(' '),
  };
}
