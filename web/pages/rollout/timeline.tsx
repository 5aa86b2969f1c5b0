import type { VNode } from 'preact';
import type { RolloutReport } from '../../../api/rollouts/schemas.ts';
import type { Step } from '../../../evals/gates/step.ts';
import { formatCount } from '../../../format/numbers.ts';
import { STEP_ORDER } from '../../../format/rollout.ts';
import { sentenceCase, toneOf } from '../../../format/status.ts';
import { formatList } from '../../../util/wording.ts';
import { Badge, RelativeTime } from '../../components/layout.tsx';

type StepStatus = [word: string, detail: VNode | string];

const gathersTraffic = (step: Step): boolean => step === 'shadow' || step === 'canary';

function runningStatus({ progress, step }: RolloutReport): StepStatus {
  if (progress && gathersTraffic(step) && Date.parse(progress.until) > Date.now())
    return [
      'running',
      <>
        Ends <RelativeTime at={progress.until} /> at the latest
      </>,
    ];
  return ['running', progress?.total ? `${formatCount(progress.done)} of ${formatCount(progress.total)}` : 'Starting'];
}

function stepStatus(rollout: RolloutReport, step: Step): StepStatus {
  const { gates, decisions, state, ended, emergency } = rollout;
  const current = step === rollout.step;
  if (emergency && gathersTraffic(step)) return ['skipped', 'An emergency'];
  if (STEP_ORDER.indexOf(step) > STEP_ORDER.indexOf(rollout.step)) return [ended ? 'not reached' : 'to come', ''];
  if (current && state === 'running') return runningStatus(rollout);

  const gate = gates[step];
  const word = gate?.verdict ?? state;
  const approvals = decisions.filter(
    ({ kind, outcome, evidence, ...decision }) =>
      decision.step === step &&
      outcome === 'accepted' &&
      (kind === 'approve' || kind === 'override') &&
      (evidence ?? gate?.evidence) === gate?.evidence,
  );
  const names = formatList(approvals.map(({ by }) => by));
  if (current) return [word, ended ? '' : names ? `${names} agreed, and it waits for more` : 'Waits for a decision'];
  return [word, names && `${gate?.verdict === 'pass' ? 'Approved' : 'Overridden'} by ${names}`];
}

/** A step that gathers traffic measures its progress by elapsed time, and any other step by the work done. */
function progressFraction({ progress, step }: RolloutReport): number | undefined {
  if (!progress) return undefined;
  const [since, until] = [Date.parse(progress.since), Date.parse(progress.until)];
  if (gathersTraffic(step) && until > since) return Math.min(1, (Date.now() - since) / (until - since));
  return progress.total > 0 ? progress.done / progress.total : undefined;
}

export function StepTimeline({
  rollout,
  shown,
  onChoose,
}: {
  rollout: RolloutReport;
  shown: Step;
  onChoose: (step: Step) => void;
}): VNode {
  return (
    <ol class="steps" aria-label="Steps">
      {STEP_ORDER.map((step, at) => {
        const [word, detail] = stepStatus(rollout, step);
        return (
          <li key={step} class={toneOf(word)} aria-current={step === rollout.step ? 'step' : undefined}>
            <button type="button" aria-pressed={step === shown} onClick={() => onChoose(step)}>
              <span class="spread">
                <strong>
                  {at + 1}. {sentenceCase(step)}
                </strong>
                <Badge word={word} />
              </span>
              <span class="muted small">{detail}</span>
            </button>
            {word === 'running' && (
              <progress aria-label={`Progress of the ${step}`} value={progressFraction(rollout)} />
            )}
          </li>
        );
      })}
    </ol>
  );
}
