import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FailureView } from '../../../api/rollouts/evidence-details.ts';
import type { CanaryEvidence } from '../../../evals/gates/evidence.ts';
import { captionCalls } from '../../../format/conversation.ts';
import { PagedList, SegmentedControl } from '../../components/controls.tsx';
import { CallList } from '../../components/conversation.tsx';
import { Card } from '../../components/layout.tsx';
import { ReasonList } from '../../components/messages.tsx';
import { suitePath } from '../../router.ts';
import type { StepProps } from './step-parts.tsx';

const FAILURE_KINDS = { fail: 'Answers', error: 'Errors', abandoned: 'Left', unseen: 'Unseen' };

export function CanaryFailures({ rollout, gate, path }: StepProps<CanaryEvidence>): VNode {
  const [outcome, setOutcome] = useState<keyof typeof FAILURE_KINDS>('fail');
  return (
    <Card
      title="What the candidate got wrong"
      aside={<SegmentedControl label="Kind of failure" value={outcome} onChange={setOutcome} options={FAILURE_KINDS} />}
    >
      <PagedList<FailureView>
        key={outcome}
        path={`${path}/failures`}
        query={{ outcome, category: outcome === 'fail' ? gate.failures[0] : undefined }}
        empty="Nothing so far, or the conversations have been deleted."
      >
        {({ conversation, category, calls, reasons }) => (
          <article key={conversation} class="exhibit stack tight">
            <h3>
              <a href={suitePath(rollout.suite, 'conversation', { id: conversation })}>{conversation}</a>{' '}
              <span class="muted">{category}</span>
            </h3>
            <CallList calls={captionCalls(calls)} />
            <ReasonList reasons={reasons} />
          </article>
        )}
      </PagedList>
    </Card>
  );
}
