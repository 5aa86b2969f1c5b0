import { applyRelease } from '../../providers/wires/apply.ts';
import { type Assistant, optionsOf } from '../assistant.ts';
import { messagesOf } from '../case.ts';
import { groupBy } from '../gates/gate.ts';
import { isHeldOut } from '../held-out.ts';
import type { Job } from '../runner.ts';
import { type Suite, sliceOf } from '../suite.ts';

/** One row for each tuned case that the candidate failed, with all that its provider needs to see it happen again. */
export function failingExamples(suite: Suite, jobs: Job[], candidate: Assistant): { caseId: string }[] {
  return [...groupBy(jobs, ({ keyed }) => keyed.golden.id)].flatMap(([id, own]) => {
    const failing = own.find(({ assistant, result }) => assistant === candidate && result?.pass === false);
    if (!failing || isHeldOut(id, sliceOf(suite))) return [];
    const { golden, sent } = failing.keyed;
    const passed = (isCandidate: boolean): string => {
      const runs = own.filter(({ assistant }) => (assistant === candidate) === isCandidate);
      return `${runs.filter(({ result }) => result?.pass).length} of ${runs.length}`;
    };
    return {
      caseId: id,
      category: golden.category,
      model: failing.result?.model,
      passed: { baseline: passed(false), candidate: passed(true) },
      request: applyRelease(
        candidate.release,
        { ...suite.config.request, messages: messagesOf(sent) },
        'chat',
        optionsOf(sent),
      ),
      answer: failing.answer,
      reference: golden.reference,
      reasons: failing.result?.reasons,
    };
  });
}
