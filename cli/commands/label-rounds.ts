import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { RoundView, TaskView } from '../../api/labels/views.ts';
import type { CalibrationExport } from '../../evals/review/calibration-export.ts';
import type { PassFailLabel, RoundPurpose } from '../../evals/review/labelling.ts';
import { LABEL_QUESTION } from '../../format/review.ts';
import { Problems } from '../../project/files/problems.ts';
import { ProjectReader } from '../../project/files/reader.ts';
import { formatOf, readRows } from '../../project/files/rows.ts';
import { appendRows } from '../../project/files/write.ts';
import { findSuite } from '../../project/load/find.ts';
import { loadRules } from '../../project/load/load.ts';
import { LabelledAnswer } from '../../project/schema/labels.ts';
import { InputError } from '../../util/errors.ts';
import { pluralize } from '../../util/wording.ts';
import type { CommandOutput } from '../output.ts';
import { conversationLines } from '../render/conversation.ts';
import { indent, paragraphs, stripControls } from '../render/terminal.ts';
import { clientFor, resolveSuiteName, type ServerOptions } from '../server-options.ts';

const DEFAULT_CALIBRATION_FILE = 'evals/calibration.jsonl';

function roundLines({ id, purpose, day, tasks, done, split, left, keptUntil, result }: RoundView): string[] {
  const splits = split > 0 ? `, and ${split} split, for a third person to settle` : '';
  return [
    `Round ${id}, the ${purpose} of ${day}: ${done} of ${tasks} done${splits}. ${left} left for you.`,
    ...(purpose === 'calibration' && keptUntil
      ? [`Run "changeover labels pull" before ${keptUntil}, when traffic.retention begins to delete its text.`]
      : []),
    ...(result ? [result.text] : []),
  ];
}

async function latestRound(purpose: RoundPurpose, options: ServerOptions): Promise<RoundView> {
  const rounds = await clientFor(options).get<RoundView[]>('/api/labels', { suite: await resolveSuiteName(options) });
  const round = rounds.find((one) => one.purpose === purpose);
  if (!round) throw new InputError(`No ${purpose} has been drawn. Run "changeover labels start ${purpose}".`);
  return round;
}

export async function start(purpose: RoundPurpose, options: ServerOptions): Promise<CommandOutput> {
  const round = await clientFor(options).post<RoundView>('/api/labels', {
    suite: await resolveSuiteName(options),
    purpose,
  });
  return {
    json: round,
    text: [...roundLines(round), `Label in the dashboard, or with "changeover labels next ${purpose}".`].join('\n'),
  };
}

export async function list(options: ServerOptions): Promise<CommandOutput> {
  const rounds = await clientFor(options).get<RoundView[]>('/api/labels', { suite: await resolveSuiteName(options) });
  return { json: { rounds }, text: paragraphs(...rounds.map(roundLines)).join('\n') || 'No round has been drawn.' };
}

function taskOutput(view: TaskView): CommandOutput {
  const { round, task } = view;
  const text = paragraphs(
    roundLines(round),
    ...(task
      ? [
          indent(task.rubric.split('\n').map(stripControls)),
          conversationLines(task.calls),
          [LABEL_QUESTION, `  changeover labels give ${round.id} ${task.position} pass|fail`],
        ]
      : []),
  );
  return { json: view, text: text.join('\n') };
}

export async function next(purpose: RoundPurpose, options: ServerOptions): Promise<CommandOutput> {
  return taskOutput(await clientFor(options).get(`/api/labels/${(await latestRound(purpose, options)).id}/task`));
}

export async function give(
  round: string,
  position: string,
  label: PassFailLabel,
  options: ServerOptions,
): Promise<CommandOutput> {
  return taskOutput(
    await clientFor(options).post(`/api/labels/${encodeURIComponent(round)}/task`, { position, label }),
  );
}

export async function pull({
  out,
  single,
  round,
  ...options
}: ServerOptions & { out?: string; single?: boolean; round?: number }): Promise<CommandOutput> {
  const file = findSuite('.', options.suite);
  const { config } = loadRules(file);
  const configuredFile = config.judge?.calibration?.set;
  const path = out ?? relative('.', resolve(file.root, configuredFile ?? DEFAULT_CALIBRATION_FILE));
  if (formatOf(path) !== 'lines')
    throw new InputError(`Labels are added to a JSONL file, and ${path} is none. Name one with --out.`);
  const problems = new Problems();
  const existing = existsSync(path)
    ? readRows(new ProjectReader('.', problems), path, LabelledAnswer, config.categories)
    : [];
  if (problems.hasAny) throw problems.toError();

  const id = round ?? (await latestRound('calibration', { ...options, suite: config.suite })).id;
  const { rows, ...left } = await clientFor(options).get<CalibrationExport>(`/api/labels/${id}/rows`, {
    suite: config.suite,
    labellers: single ? 1 : 2,
  });
  const existingIds = new Set(existing.map(({ value }) => value.id));
  const added = rows.filter(({ id }) => !existingIds.has(id));
  appendRows(path, added);
  const lines = [
    `Added ${pluralize(added.length, 'row')} to ${path}, ${added.filter(({ label }) => label === 'fail').length} of them failures.`,
    left.unlabelled > 0 &&
      `${left.unlabelled} still need ${single ? 'a label' : 'two labels. With --single, one is enough'}.`,
    left.split > 0 && `People are split on ${left.split}. A third label settles each.`,
    left.gone > 0 && `The text of ${left.gone} has been deleted.`,
    !configuredFile && `Add "calibration: { set: ${out ?? DEFAULT_CALIBRATION_FILE} }" under judge in ${file.file}.`,
  ];
  return { json: { out: path, added: added.length, ...left }, text: lines.filter(Boolean).join('\n') };
}
