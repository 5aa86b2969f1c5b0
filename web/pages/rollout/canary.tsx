import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FailureView, TimeseriesView } from '../../../api/rollouts/evidence-details.ts';
import type { ArmFigures, CanaryFigures } from '../../../evals/canary/conditions.ts';
import type { CanaryGate } from '../../../evals/gates/canary.ts';
import type { RunCounts } from '../../../evals/gates/gate.ts';
import {
  accountRows,
  type CanarySummaryInput,
  comparisonRows,
  costBasis,
  costIncreaseOf,
} from '../../../format/canary.ts';
import { captionCalls } from '../../../format/conversation.ts';
import { formatDollars, formatPassRate, formatPoints, formatSigned, orDash } from '../../../format/numbers.ts';
import { formatAxisTime, formatLatency } from '../../../format/time.ts';
import { useFetch } from '../../api.ts';
import { PagedList, SegmentedControl } from '../../components/controls.tsx';
import { CallList } from '../../components/conversation.tsx';
import { Badge, Card, Empty, Loaded, StatList, Table } from '../../components/layout.tsx';
import { ReasonList } from '../../components/messages.tsx';
import { Plot } from '../../components/plot.tsx';
import { suitePath } from '../../router.ts';
import { PassRate, type StepProps } from './step-parts.tsx';

const LIVE_MS = 5000;
const KINDS = { fail: 'Answers', error: 'Errors', abandoned: 'Left', unseen: 'Unseen' };

export function CanaryStep({
  rollout,
  gate,
  path,
}: StepProps<CanaryGate & CanarySummaryInput & { figures: CanaryFigures; costIncrease: number | null }>): VNode {
  const course = useFetch<TimeseriesView>(`${path}/course`, rollout.ended ? 0 : LIVE_MS);
  const [outcome, setOutcome] = useState<keyof typeof KINDS>('fail');
  const { rule_out, max_cost_increase } = rollout.rules.rollout.canary;
  const running = rollout.state === 'running' && rollout.step === 'canary';
  // With no rubric only a fault fails a conversation, so its rate says nothing of its answers.
  const isJudged = (name: string): boolean => gate.categories[name]?.largestDrop != null;
  const verdictOf = (name: string): VNode => {
    const verdict = gate.categories[name]?.verdict ?? 'inconclusive';
    if (!isJudged(name) && verdict !== 'fail')
      return <Badge word="not judged" tone={verdict === 'pass' ? 'plain' : 'warn'} />;
    return running && verdict === 'inconclusive' ? <Badge word="gathering" /> : <Badge word={verdict} />;
  };

  const rows = Object.entries(gate.categories).map(([name, own]) => {
    const both = (show: (arm: ArmFigures, counts: RunCounts) => string): VNode | string => {
      const figures = gate.figures[name];
      return figures ? (
        <>
          {show(figures.candidate, own.candidate)}
          <small>was {show(figures.baseline, own.baseline)}</small>
        </>
      ) : (
        '–'
      );
    };
    return [
      <>
        <strong>{name}</strong>
        {own.mustPass && <small>must-pass</small>}
      </>,
      verdictOf(name),
      ...[own.baseline, own.candidate].map((counts) =>
        isJudged(name) ? <PassRate counts={counts} /> : `${counts.runs} seen`,
      ),
      orDash(own.largestDrop, (drop) => (drop > 0 ? formatPoints(drop) : 'none')),
      both(({ costUsd }) => orDash(costUsd?.mean, formatDollars)),
      both(({ latencyMs }) => orDash(latencyMs?.mean, formatLatency)),
      both(({ signals }, { runs }) => formatPassRate({ passed: signals.thumbs_down ?? 0, runs })),
    ];
  });

  return (
    <>
      <Card
        title="The candidate's difference from the baseline"
        hint={`In points, over all that has been judged so far, with its 90% band. To pass, the band must clear −${rule_out.final} by the end.`}
      >
        <Loaded data={course}>
          {(courses) => {
            const times = Object.values(courses).flatMap((points) => points.map(({ at }) => Date.parse(at)));
            if (times.length === 0) return <Empty>No conversation has been judged in both arms yet.</Empty>;
            const x: [number, number] = [Math.min(...times), Math.max(...times)];
            const covers = [
              rule_out.final,
              -2 * rule_out.final,
              ...Object.values(courses).flatMap((points) => points.at(-1)?.band ?? []),
            ];
            return (
              <div class="multiples">
                {Object.entries(courses)
                  .filter(([name]) => isJudged(name))
                  .map(([name, points]) => (
                    <div key={name}>
                      <div class="spread">
                        <h3>{name}</h3>
                        {verdictOf(name)}
                      </div>
                      <Plot
                        label={`The difference in ${name}`}
                        points={points.map(({ at, difference, band, candidate }) => ({
                          x: Date.parse(at),
                          y: difference,
                          band,
                          title: `${formatSigned(difference)} points (${band.map(formatSigned).join(' to ')}) after ${candidate.runs} conversations`,
                        }))}
                        x={x}
                        xText={(time) => formatAxisTime(time, x[1] - x[0])}
                        yText={(y) => formatSigned(y).replace('.0', '')}
                        covers={covers}
                        bounds={[-100, 100]}
                        levels={[{ y: 0 }, { y: -rule_out.final, tone: 'bad' }]}
                      />
                    </div>
                  ))}
              </div>
            );
          }}
        </Loaded>
      </Card>
      <Card
        title="Live conversations, by category"
        hint="Before its time is up, the gate rules a drop out at 99%, which is wider than the band. Signals never decide."
      >
        <Table
          label="Categories"
          columns={[
            'Category',
            'Verdict',
            '>Baseline',
            '>Candidate',
            '>Drop not ruled out',
            '>Cost',
            '>Latency',
            '>Thumbs down',
          ]}
          rows={rows}
        />
        <StatList
          items={[
            ['Share of conversations', `${rollout.percent}%`],
            [
              gate.cost?.of === 'tokens' ? 'Tokens' : 'Cost',
              orDash(costIncreaseOf(gate), (increase) => `${formatSigned(increase)}%`),
              `The limit is +${max_cost_increase}%`,
            ],
          ]}
        />
        {costBasis(gate) && <p class="muted">{costBasis(gate)}</p>}
      </Card>
      <Card
        title="Besides the grades"
        hint="The gate compares each of these between the arms. Over a fifth unseen blocks for an approver."
      >
        <Table label="Both arms" columns={['Conversations', '>Baseline', '>Candidate']} rows={comparisonRows(gate)} />
      </Card>
      {gate.accounts && (
        <Card title="What became of all that was served">
          <Table
            label="All that was served"
            columns={['Outcome', '>Baseline', '>Candidate']}
            rows={accountRows(gate)}
          />
        </Card>
      )}
      <Card
        title="What the candidate got wrong"
        aside={<SegmentedControl label="Kind of failure" value={outcome} onChange={setOutcome} options={KINDS} />}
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
    </>
  );
}
