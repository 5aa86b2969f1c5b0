import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FlipView } from '../../../api/rollouts/suite-examples.ts';
import type { Flips } from '../../../evals/suite/flips.ts';
import type { SuiteReport } from '../../../evals/suite/report.ts';
import { PagedList, SegmentedControl } from '../../components/controls.tsx';
import { Badge, Card } from '../../components/layout.tsx';
import { MessageList, ReasonList, ReleasePanel } from '../../components/messages.tsx';
import type { StepProps } from './step-parts.tsx';

/** The cases whose result differs between the releases, with both answers side by side. */
export function FlippedCases({ rollout, gate, path }: StepProps<SuiteReport>): VNode {
  const categories = Object.values(gate.categories);
  const countFlips = (kind: keyof Flips): number => categories.reduce((sum, own) => sum + own.flips[kind].length, 0);
  const [kind, setKind] = useState((['broken', 'flaky', 'fixed'] as const).find(countFlips) ?? 'broken');
  return (
    <Card
      title="Flipped cases"
      hint="Held-out cases are counted above, and never shown."
      aside={
        <SegmentedControl
          label="Kind of flip"
          value={kind}
          onChange={setKind}
          options={{
            broken: `Broke ${countFlips('broken')}`,
            flaky: `Flaky ${countFlips('flaky')}`,
            fixed: `Fixed ${countFlips('fixed')}`,
          }}
        />
      }
    >
      <PagedList<FlipView> key={kind} path={`${path}/flips`} query={{ kind }} empty="No case changed in this way.">
        {(flip) => (
          <article key={flip.id} class="exhibit stack tight">
            <h3>
              {flip.id} <span class="muted">{flip.category}</span>
            </h3>
            <MessageList messages={flip.asked} />
            {flip.reference && <p class="muted small">Reference: {flip.reference}</p>}
            <div class="sides">
              {(['baseline', 'candidate'] as const).map((arm) => {
                const { passed, runs, answer, reasons } = flip[arm];
                const tone = passed === runs ? 'good' : passed === 0 ? 'bad' : 'warn';
                return (
                  <ReleasePanel
                    key={arm}
                    title={arm === 'baseline' ? 'Baseline' : 'Candidate'}
                    model={rollout[arm]}
                    aside={<Badge word={`passed ${passed} of ${runs}`} tone={tone} />}
                  >
                    <MessageList messages={answer} />
                    <ReasonList reasons={reasons} />
                  </ReleasePanel>
                );
              })}
            </div>
          </article>
        )}
      </PagedList>
    </Card>
  );
}
