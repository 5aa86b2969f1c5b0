import { z } from 'zod';
import { isHeldOut } from '../../project/golden-set/held-out.ts';
import { caseMessages } from '../../project/schema/case.ts';
import { heldOutRuleOf, type Suite } from '../../project/schema/suite.ts';
import { Message } from '../../providers/message.ts';
import { applyRelease } from '../../providers/wires/apply.ts';
import { groupBy } from '../../util/lists.ts';
import { perArm } from '../gates/result.ts';
import { type Assistant, applyOptionsOf } from './assistant.ts';
import type { SuiteJob } from './jobs.ts';

/** A golden case that the candidate failed, with all that its provider needs to reproduce the failure. */
export const FailedExample = z.object({
  caseId: z.string(),
  category: z.string(),
  model: z.string().optional(),
  /** Each release's passes, such as "2 of 3". */
  passed: perArm(z.string()),
  request: z.record(z.string(), z.unknown()),
  answer: z.array(Message).optional(),
  reference: z.string().optional(),
  reasons: z.array(z.string()).optional(),
});
export type FailedExample = z.infer<typeof FailedExample>;

/** One example for each failed case that is not held out. */
export function failingExamples(suite: Suite, jobs: SuiteJob[], candidate: Assistant): FailedExample[] {
  return [...groupBy(jobs, ({ keyed }) => keyed.golden.id)].flatMap(([id, caseJobs]) => {
    const failing = caseJobs.find(({ assistant, result }) => assistant === candidate && result?.pass === false);
    if (!failing || isHeldOut(id, heldOutRuleOf(suite))) return [];
    const { golden, sent } = failing.keyed;
    const passed = (isCandidate: boolean): string => {
      const runs = caseJobs.filter(({ assistant }) => (assistant === candidate) === isCandidate);
      return `${runs.filter(({ result }) => result?.pass).length} of ${runs.length}`;
    };
    return {
      caseId: id,
      category: golden.category,
      model: failing.result?.model,
      passed: { baseline: passed(false), candidate: passed(true) },
      request: applyRelease(
        candidate.release,
        { ...suite.config.request, messages: caseMessages(sent) },
        'chat',
        applyOptionsOf(sent),
      ),
      answer: failing.answer,
      reference: golden.reference,
      reasons: failing.result?.reasons,
    };
  });
}
