import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FlipView } from '../../../api/rollouts/suite-examples.ts';
import type { RunCounts } from '../../../evals/gates/gate.ts';
import type { FreshRunConfirmation } from '../../../evals/suite/confirmation.ts';
import type { Flips } from '../../../evals/suite/flips.ts';
import type { SuiteReport } from '../../../evals/suite/report.ts';
import { formatDollars, formatPassRate, formatSigned, orDash } from '../../../format/numbers.ts';
import { flakyNames, passRateChange } from '../../../format/suite.ts';
import { formatLatency } from '../../../format/time.ts';
import { formatPercent, pluralize } from '../../../util/wording.ts';
import { PagedList, SegmentedControl } from '../../components/controls.tsx';
import { Badge, Card, StatList, Table } from '../../components/layout.tsx';
import { MessageList, ReasonList, ReleasePanel } from '../../components/messages.tsx';
import { ticksFor } from '../../components/plot.tsx';
import { comparisonStat, PassRate, type StepProps } from './step-parts.tsx';

const points = ({ passed, runs }: RunCounts): number => (100 * passed) / (runs || 1);

const OUTCOMES: Record<FreshRunConfirmation['outcome'], string> = {
  break: 'A break',
  noise: 'Noise',
  undecided: 'Undecided',
  unscored: 'Not fully scored',
};

function FreshRuns({ confirmation }: { confirmation: FreshRunConfirmation | undefined }): VNode {
  if (!confirmation) return <span class="muted">None</span>;
  const { outcome, rates, candidate } = confirmation;
  return (
    <>
      {OUTCOMES[outcome]}
      <small>
        {rates && `${formatPercent(rates.baseline / 100)} to ${formatPercent(rates.candidate / 100)}, `}
        {pluralize(candidate.runs, 'run')} each
      </small>
    </>
  );
}

export function SuiteStep({ rollout, gate, path }: StepProps<SuiteReport>): VNode {
  const { must_pass, max_drop } = rollout.rules.gate;
  const categories = Object.entries(gate.categories).map(([name, own]) => {
    const [was, is] = [points(own.baseline), points(own.candidate)];
    return {
      ...own,
      name,
      scored: passRateChange(own) !== null,
      was,
      is,
      floor: own.mustPass ? must_pass[name] : undefined,
      least: own.mustPass ? was : was - max_drop,
    };
  });
  const [low = 0] = ticksFor(
    [
      100,
      95,
      ...categories.flatMap(({ scored, is, least, floor = 100 }) => (scored ? [is - 1, least - 1, floor - 1] : [])),
    ],
    [0, 100],
  );
  const x = (value: number): string => `${Math.max(0, (100 * (value - low)) / (100 - low))}%`;
  const flips = (kind: keyof Flips): number => categories.reduce((sum, own) => sum + own.flips[kind].length, 0);
  const [kind, setKind] = useState((['broken', 'flaky', 'fixed'] as const).find(flips) ?? 'broken');
  const { baseline, candidate } = gate.releases;

  const flaky = categories.flatMap((own) =>
    flakyNames(own).length > 0 ? [[own.name, <span class="prose">{flakyNames(own).join(', ')}</span>]] : [],
  );

  const rows = categories.map(({ name, scored, was, is, floor, least, verdict, interval, confirmation, ...own }) => [
    <>
      <strong>{name}</strong>
      <small>{floor === undefined ? `may drop ${max_drop}` : `must-pass, floor ${floor}%`}</small>
    </>,
    <Badge word={verdict} />,
    !scored ? (
      <span class="muted">Not fully scored</span>
    ) : (
      <svg
        class={`range ${verdict}`}
        role="img"
        aria-label={`Baseline ${formatPassRate(own.baseline)}, candidate ${formatPassRate(own.candidate)}`}
      >
        <line class="rail" x1="0" x2="100%" y1="50%" y2="50%" />
        <line class="allowed" x1={x(Math.max(least, floor ?? 0))} x2="100%" y1="50%" y2="50%" />
        {floor !== undefined && <line class="floor" x1={x(floor)} x2={x(floor)} y1="0" y2="100%" />}
        <line class="move" x1={x(was)} x2={x(is)} y1="50%" y2="50%" />
        <circle class="baseline" cx={x(was)} cy="50%" r="6" />
        <circle class="candidate" cx={x(is)} cy="50%" r="4.5" />
      </svg>
    ),
    <PassRate counts={own.baseline} />,
    <PassRate counts={own.candidate} />,
    <>
      {orDash(passRateChange(own), formatSigned)}
      <small>{scored && interval?.map(formatSigned).join(' to ')}</small>
    </>,
    <FreshRuns confirmation={confirmation} />,
  ]);

  return (
    <>
      <Card
        title="The golden set, by category"
        hint="Under each change is its 95% interval. The scores are of the first runs. A category that they left to chance was run afresh on both releases."
      >
        <Table
          label="Categories"
          columns={['Category', 'Verdict', `${low}% to 100%`, '>Baseline', '>Candidate', '>Change', '>Fresh runs']}
          rows={rows}
        />
        <p class="legend">
          <span class="key baseline" /> Baseline <span class="key candidate" /> Candidate <span class="key allowed" />{' '}
          Within tolerance <span class="key floor" /> Floor
        </p>
      </Card>
      {flaky.length > 0 && (
        <Card
          title="Flaky cases"
          hint="One release both passed and failed each of these. Mending them saves fresh runs."
        >
          <Table label="Flaky cases" columns={['Category', 'Cases']} rows={flaky} />
        </Card>
      )}
      <Card
        title="Flipped cases"
        hint="Held-out cases are counted above, and never shown."
        aside={
          <SegmentedControl
            label="Kind of flip"
            value={kind}
            onChange={setKind}
            options={{
              broken: `Broke ${flips('broken')}`,
              flaky: `Flaky ${flips('flaky')}`,
              fixed: `Fixed ${flips('fixed')}`,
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
      <Card title="Cost and latency of the candidate">
        <StatList
          items={[
            comparisonStat('Cost of an answer', baseline.costPerRunUsd, candidate.costPerRunUsd, formatDollars),
            comparisonStat('Median latency', baseline.latencyMs?.median, candidate.latencyMs?.median, formatLatency),
            comparisonStat('95th percentile', baseline.latencyMs?.p95, candidate.latencyMs?.p95, formatLatency),
            ['Answered by', candidate.answeredBy.join(', ') || '–', "In the provider's words"],
          ]}
        />
      </Card>
    </>
  );
}
