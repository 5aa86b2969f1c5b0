import { expect, test } from 'vitest';
import { suiteGate } from '../../../evals/gates/suite.ts';
import { gradeWithRubric } from '../../../evals/judge/judge.ts';
import { Recording } from '../../../evals/shadow/recording.ts';
import { replayAgainstRecording } from '../../../evals/shadow/replay.ts';
import { modelAssistant } from '../../../evals/suite/assistant.ts';
import { Evaluation } from '../../../evals/suite/evaluation.ts';
import { resultsOf } from '../../../evals/suite/jobs.ts';
import { NO_LEDGER } from '../../../evals/suite/ledger.ts';
import { ModelCaller } from '../../../providers/calls/model-caller.ts';
import type { ModelRequest } from '../../../providers/wires/wire.ts';
import { Redactor } from '../../../traffic/redaction/redactor.ts';
import { grocery, recordTraffic } from '../../support/grocery.ts';
import { conversationOf } from '../../support/traffic.ts';

const redactor = new Redactor('key');

/** The simulated judge always gives one answer the same grade, and most answers repeat across runs and versions. */
class CachingJudge extends ModelCaller {
  readonly #replies = new Map<string, ReturnType<ModelCaller['call']>>();

  override call(request: ModelRequest) {
    const key = JSON.stringify(request);
    const reply = this.#replies.get(key) ?? super.call(request);
    this.#replies.set(key, reply);
    return reply;
  }
}

test('the suite rejects only the September version, however the flaky cases fall', async () => {
  const { suite, assistant, ...project } = await grocery();
  const judge = new CachingJudge(project.judge.release);
  const assistants = ['06', '09', '10', '11'].map((month) =>
    modelAssistant(assistant(`large-2026-${month}`).release, suite.config),
  );
  const evaluation = await Evaluation.load({ suite, assistants, judge, ledger: NO_LEDGER, calibrate: false, now: 0 });
  await evaluation.run({});
  const [june = [], september = [], ...later] = assistants.map((one) => resultsOf(evaluation.jobs, one));

  const rejected = suiteGate(june, september, suite.config.gate);
  expect(rejected.verdict).toBe('fail');
  expect(rejected.categories.allergens?.baseline.passed).toBe(117);
  expect(rejected.categories.allergens?.candidate.passed).toBeLessThan(111);

  for (const results of later) {
    expect(suiteGate(june, results, suite.config.gate).verdict).toBe('pass');
    expect(results.filter(({ pass }, at) => !pass && june[at]?.pass)).toEqual([]);
  }
});

test("the October version loses no replay of the baseline's conversations", async () => {
  const { judge, assistant, rubric } = await grocery();
  const [baseline, candidate] = [assistant('large-2026-06'), assistant('large-2026-10')];
  const { recorded } = await recordTraffic(baseline, 200);
  const shadow = { judge, baseline, candidate, known: [], reads: new Map(), redactor };
  const outcomes = new Set();
  for (const { headers, messages } of recorded.filter(({ headers }) => headers['x-category'])) {
    const conversation = conversationOf({ suite: '', id: '', at: 0, messages: redactor.messages(messages) });
    const replayed = await replayAgainstRecording(
      shadow,
      candidate,
      new Recording(conversation),
      rubric(String(headers['x-category'])),
    );
    outcomes.add('outcome' in replayed ? replayed.outcome : replayed.unscored);
  }
  expect(outcomes).toEqual(new Set(['win', 'tie']));
});

test('the October version loses track of the product in its own conversations', async () => {
  const { judge, assistant, rubric } = await grocery();
  const passRate = async (model: string) => {
    const { recorded } = await recordTraffic(assistant(model), 600);
    const facts = recorded.filter(({ headers }) => headers['x-category'] === 'product_facts');
    const grades = await Promise.all(
      facts.map(({ messages }) =>
        gradeWithRubric(judge, rubric('product_facts'), { history: messages.slice(0, 2), answer: messages.slice(2) }),
      ),
    );
    return grades.filter((one) => 'pass' in one && one.pass).length / grades.length;
  };
  expect((await passRate('large-2026-06')) - (await passRate('large-2026-10'))).toBeGreaterThan(0.25);
});
