import type { DecisionView, GateView, RolloutReport, RolloutView } from '../../api/rollouts/schemas.ts';
import type { Gate } from '../../evals/gates/gate.ts';
import { distinctNotes } from '../../format/gate.ts';
import { spendText } from '../../format/numbers.ts';
import { inStepOrder, START_WARNINGS_TITLE, STEP_ORDER } from '../../format/rollout.ts';
import { formatShortDuration, formatUtcTime } from '../../format/time.ts';
import type { Step } from '../../rollout/state.ts';
import { gateLines } from './gate.ts';
import { differingWriteLines } from './shadow.ts';
import { colouredStatus, indent, paragraphs, stripControls, styled, table } from './terminal.ts';

const STALLED_MS = 120_000;

export function statusLines(view: RolloutView, now: number): string[] {
  const { step, gates, progress, decisions, notices, next, warnings } = view;
  const latest = view.state === 'running' ? undefined : STEP_ORDER.flatMap((name) => gates[name] ?? []).at(-1);
  const told = [...warnings, ...(latest?.notes ?? [])];
  const sofar = progress?.sofar && step !== 'suite' ? gateLines(step, without(told, progress.sofar), !latest) : [];
  const reminder = next.by ? notices.at(-1)?.text : undefined;
  return paragraphs(
    heading(view),
    indent(STEP_ORDER.map((name) => `${name.padEnd(8)}${stepSummary(view, name, now)}`.trimEnd())),
    indent(latest ? gateLines(latest.step, without(warnings, latest), false, blockedOn(view, latest)) : sofar),
    latest && !view.unwatched && sofar.length > 0 && (progress?.at ?? '') > latest.at
      ? ['The canary is still live. As it stands now:', ...indent(sofar)]
      : [],
    step === 'shadow'
      ? indent(
          differingWriteLines(view.writes?.slice(0, 8) ?? [], 'Some of those writes. "rollout report" has them all.'),
        )
      : [],
    decisionLines(decisions.slice(-5)),
    reminder?.startsWith('Reminder') ? [reminder] : [],
    warningLines(view),
    nextActionLines(view),
  );
}

export function reportLines(report: RolloutReport): string[] {
  const releases = Object.entries(report.releases).flatMap(([part, release]) =>
    release ? [[part, release.model, release.id, release.provider.baseUrl]] : [],
  );
  const verdict = (gate: GateView): string[] => [
    `${gate.step}: ${colouredStatus(gate.verdict)}, evidence ${gate.evidence}, ${formatUtcTime(gate.at)}`,
    ...indent(gateLines(gate.step, without(report.warnings, gate), false, blockedOn(report, gate))),
  ];
  return paragraphs(
    heading(report),
    indent(table('llll', ['', 'model', 'release', 'provider'], releases)),
    warningLines(report),
    ...report.evidence.map(verdict),
    differingWriteLines(report.writes ?? [], 'Writes on which the shadow differed'),
    decisionLines(report.decisions),
    report.spend.length > 0
      ? [
          'Spent',
          ...indent(
            inStepOrder(report.spend).map(
              ({ step, ...spend }) => `${step.padEnd(8)}${spendText({ ...spend, unpriced: [] })}`,
            ),
          ),
        ]
      : [],
    nextActionLines(report),
  );
}

function blockedOn(view: RolloutView, { evidence }: GateView): RolloutView | undefined {
  return view.state === 'blocked' && view.gates[view.step]?.evidence === evidence ? view : undefined;
}

/** A gate without the notes that are printed elsewhere. */
function without(told: string[], gate: Gate): Gate {
  return { ...gate, notes: distinctNotes({ notes: gate.notes, findings: [] }, told) };
}

function warningLines({ warnings }: RolloutView): string[] {
  const lines = warnings.map((warning) => `- ${stripControls(warning)}`);
  return lines.length > 0 ? [styled('yellow', START_WARNINGS_TITLE), ...indent(lines)] : [];
}

export function rolloutListLines(views: RolloutView[]): string[] {
  if (views.length === 0) return ['No rollouts yet. Start one with "changeover rollout start MODEL".'];
  const rows = views.map((view) => [
    view.id,
    view.baseline,
    view.candidate,
    view.step,
    colouredStatus(view.state),
    formatUtcTime(view.startedAt),
  ]);
  return table('llllll', ['id', 'baseline', 'candidate', 'step', 'state', 'started'], rows);
}

function heading({
  id,
  baseline,
  candidate,
  state,
  startedBy,
  startedAt,
  retestOf,
  emergency,
  ended,
}: RolloutView): string[] {
  return [
    `${styled('bold', id)}  ${baseline} -> ${candidate}  ${colouredStatus(state)}`,
    `Started by ${startedBy}, ${formatUtcTime(startedAt)}.${ended ? ` ${ended.because}` : ''}`,
    ...(emergency
      ? ['This is an emergency: the baseline is no longer served, so there is no shadow and no canary.']
      : []),
    ...(retestOf ? [`This is a retest: the same release failed, or was losing, on real traffic in ${retestOf}.`] : []),
  ];
}

export function stepSummary({ step, state, gates, progress, unwatched }: RolloutView, name: Step, now: number): string {
  const verdict = gates[name]?.verdict;
  if (name === step && state === 'running' && unwatched) return styled('yellow', 'stalled');
  if (name !== step || state !== 'running' || !progress) return verdict ? colouredStatus(verdict) : '';
  const { done, total, at, until } = progress;
  const working = done < total;
  const quiet = at ? now - Date.parse(at) : 0;
  const left = Date.parse(until) - now;
  return [
    'running',
    working && `${done} of ${total} ${step === 'suite' ? 'runs' : 'conversations'} done`,
    working && quiet > STALLED_MS && `no progress for ${formatShortDuration(quiet)}`,
    left > 0 && `at most ${formatShortDuration(left)} left`,
  ]
    .filter(Boolean)
    .join(', ');
}

function decisionLines(decisions: DecisionView[]): string[] {
  const line = ({ at, by, kind, step, outcome, reason, answer }: DecisionView): string =>
    `${formatUtcTime(at)}  ${by}: ${kind}${step ? ` at ${step}` : ''}${reason ? ` ("${reason}")` : ''}, ${colouredStatus(outcome)}. ${outcome === 'refused' ? stripControls(answer ?? '') : ''}`.trimEnd();
  return decisions.length > 0 ? ['Decisions', ...indent(decisions.map(line))] : [];
}

export function nextActionLines({ next: { who, what, commands, by } }: RolloutView): string[] {
  const lead = who
    ? [`${styled('bold', `Next: ${who}`)}${by ? `, by ${formatUtcTime(by)}` : ''}`, `  ${what}`]
    : [what];
  return [...lead, ...indent(commands.map((command) => styled('cyan', `$ ${command}`)))];
}
