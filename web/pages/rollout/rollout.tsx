import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RolloutReport } from '../../../api/rollouts/schemas.ts';
import type { Gate } from '../../../evals/gates/gate.ts';
import type { SwitchGate } from '../../../evals/gates/switch.ts';
import { toneOf } from '../../../format/status.ts';
import { formatDate } from '../../../format/time.ts';
import { remedyText, unblockAdvice } from '../../../rollout/remedies.ts';
import type { Step } from '../../../rollout/state.ts';
import { useFetch, withQuery } from '../../api.ts';
import { Badge, Callout, Card, Empty, ErrorBoundary, Loaded, Page, RelativeTime } from '../../components/layout.tsx';
import { rolloutPath, suitePath } from '../../router.ts';
import { CanaryStep } from './canary.tsx';
import { Caveats, Warnings } from './caveats.tsx';
import { ReleaseDiff } from './changes.tsx';
import { DecisionButtons } from './decisions.tsx';
import { RolloutHistory } from './history.tsx';
import { ShadowStep } from './shadow.tsx';
import type { StepProps } from './step-parts.tsx';
import { SuiteStep } from './suite.tsx';
import { StepTimeline } from './timeline.tsx';

const LIVE_MS = 1500;

/** A canary goes on while people decide, and what they decide on is its verdict, not what has come since. */
function gateOf({ gates, progress, step, state }: RolloutReport, shown: Step): Gate | undefined {
  const sofar = shown === step && state === 'running' && progress?.sofar;
  // Too little evidence is no news while it is still being gathered.
  return sofar ? { ...sofar, findings: sofar.findings.filter(({ cause }) => cause !== 'thin') } : gates[shown];
}

/** The step whose caveats stand beside the buttons, and so are not repeated with its evidence. */
const stepInHand = ({ step, ended }: RolloutReport): Step | undefined => (ended ? undefined : step);

export function RolloutPage({ id }: { id: string }): VNode {
  const path = `/api${rolloutPath(id)}`;
  const data = useFetch<RolloutReport>(withQuery(`${path}/report`, { writes: 0 }), LIVE_MS);
  const [chosen, setChosen] = useState<Step>();
  const rollout = data.value;
  if (!rollout)
    return (
      <Page title="Rollout">
        <Loaded data={data}>{() => null}</Loaded>
      </Page>
    );

  const { suite, baseline, candidate, state, startedBy, startedAt, headline, next, ended, retestOf, warnings } =
    rollout;
  const inHand = stepInHand(rollout) && gateOf(rollout, rollout.step);
  const shown =
    chosen ?? (rollout.step === 'switch' && state === 'switched' && rollout.gates.canary ? 'canary' : rollout.step);
  const above = (
    <>
      <a href={suitePath(suite, 'online')}>{suite}</a> · started by {startedBy} <RelativeTime at={startedAt} />
    </>
  );
  return (
    <Page title={`${baseline} → ${candidate}`} above={above} aside={<Badge word={state} />}>
      <Loaded data={data}>{() => null}</Loaded>
      <section class={`card lead stack ${toneOf(state)}`} aria-label="Verdict">
        <p class="headline" aria-live="polite">
          {headline}
        </p>
        <p class="muted small">
          {ended ? (
            `${ended.because} ${next.what}`
          ) : next.by ? (
            <>
              Waits for {next.who?.replace(/^A/, 'a')}, and expires <RelativeTime at={next.by} />.
              {state === 'blocked' && inHand && ` ${unblockAdvice(rollout, inHand.findings)}`}
              {rollout.unwatched && ` The canary has lapsed, and all traffic is on ${baseline}.`}
            </>
          ) : (
            next.what
          )}
          {retestOf && (
            <>
              {' '}
              It is a retest of <a href={rolloutPath(retestOf)}>a rollout that failed</a>.
            </>
          )}
        </p>
        <ReleaseDiff rollout={rollout} />
        <Warnings warnings={warnings} />
        {inHand && <Caveats gate={inHand} warnings={warnings} />}
        <DecisionButtons rollout={rollout} path={path} stale={data.error !== undefined} onDecided={data.reload} />
      </section>
      <StepTimeline rollout={rollout} shown={shown} onChoose={setChosen} />
      <ErrorBoundary key={`${shown} ${rollout.gates[shown]?.evidence}`}>
        <Evidence rollout={rollout} step={shown} path={path} />
      </ErrorBoundary>
      <RolloutHistory rollout={rollout} />
    </Page>
  );
}

function Evidence({ rollout, step, path }: { rollout: RolloutReport; step: Step; path: string }): VNode {
  const gate = gateOf(rollout, step);
  if (!gate)
    return (
      <Empty>
        The {step} step has no evidence{rollout.ended ? '' : ' yet'}.
      </Empty>
    );
  const props = { rollout, path, gate: gate as never };
  const { findings } = gate;
  const blocks = rollout.state === 'blocked' && step === rollout.step;
  return (
    <>
      {findings.length > 0 && (
        <Callout tone={toneOf(gate.verdict)}>
          <ul>
            {findings.map((finding, at) => (
              <li key={at}>
                {finding.category && (
                  <strong>
                    {finding.category}
                    {finding.mustPass && ' (must-pass)'}:{' '}
                  </strong>
                )}
                {finding.message}
                {blocks && <p class="small">{remedyText(rollout, finding)}</p>}
              </li>
            ))}
          </ul>
        </Callout>
      )}
      {step !== stepInHand(rollout) && <Caveats gate={gate} warnings={rollout.warnings} />}
      {/* A guardrail's verdict, or that of a gate that could not run, has only its findings. */}
      {'releases' in gate && <SuiteStep {...props} />}
      {'skipped' in gate && <ShadowStep {...props} />}
      {'answered' in gate && <CanaryStep {...props} />}
      {'canRollBack' in gate && <SwitchStep {...props} />}
    </>
  );
}

function SwitchStep({ rollout: { baseline }, gate }: StepProps<SwitchGate>): VNode {
  return (
    <Card
      title="The last checks"
      hint="The canary's latest evidence, the judge's calibration, and a trial request to each release."
      aside={<Badge word={gate.verdict} />}
    >
      <p>
        {gate.canRollBack
          ? `${baseline} answered, so there is a way back${gate.rollBackUntil ? ` until it retires on ${formatDate(gate.rollBackUntil)}` : ''}.`
          : `${baseline} did not answer, so there is no way back.`}
      </p>
    </Card>
  );
}
