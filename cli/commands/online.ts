import type { OnlineReport } from '../../api/online/endpoints.ts';
import type { HealthView } from '../../api/suites/status.ts';
import { dayRange } from '../../util/days.ts';
import { InputError } from '../../util/errors.ts';
import { type CommandOutput, EXIT, printStderr } from '../output.ts';
import { alertLines, onlineCategoryLines, onlineDayLines, onlineSummaryLines } from '../render/online.ts';
import { indent, paragraphs, stripControls, styled } from '../render/terminal.ts';
import { clientFor, resolveSuiteName, type ServerOptions } from '../server-options.ts';

const stillRunning = (): void =>
  printStderr('It is still running, or waits for a worker. Ctrl-C leaves it to finish on the server.');

export async function run({
  day,
  to = day,
  ...options
}: ServerOptions & { day: string; to?: string }): Promise<CommandOutput> {
  const [client, suite] = [clientFor(options), await resolveSuiteName(options)];
  await client.runRoutine('/api/online/days', { suite, day, to }, stillRunning);
  const whole = await client.get<OnlineReport>('/api/online', { suite, until: to, days: dayRange(day, to).length });
  const own = <T extends { day: string }>(rows: T[]): T[] => rows.filter((row) => row.day >= day);
  const ran = { ...whole, first: day, days: own(whole.days), overall: own(whole.overall), signals: own(whole.signals) };
  return {
    json: ran,
    text: paragraphs(onlineDayLines(ran), alertLines(ran.alerts)).join('\n'),
    exit: ran.days.some(({ unscored }) => unscored > 0) ? EXIT.inconclusive : EXIT.done,
  };
}

export async function report({
  days,
  category,
  ...options
}: ServerOptions & { days?: number; category?: string }): Promise<CommandOutput> {
  const found = await clientFor(options).get<OnlineReport>('/api/online', {
    suite: await resolveSuiteName(options),
    days,
  });
  const names = found.categories.map(({ name }) => name);
  if (category !== undefined && !names.includes(category))
    throw new InputError(`${found.suite} has no category "${category}". It has ${names.join(', ')}.`);
  const lines = category === undefined ? onlineSummaryLines(found) : onlineCategoryLines(found, category);
  return { json: found, text: paragraphs(lines, alertLines(found.alerts)).join('\n') };
}

export async function weekly(options: ServerOptions): Promise<CommandOutput> {
  const note = await clientFor(options).runRoutine<string[]>(
    '/api/online/weekly',
    { suite: await resolveSuiteName(options) },
    stillRunning,
  );
  return { json: { note }, text: note.map((line) => `- ${stripControls(line)}`).join('\n') };
}

export async function status(options: ServerOptions): Promise<CommandOutput> {
  const health = await clientFor(options).get<HealthView>('/api/status', { suite: await resolveSuiteName(options) });
  const answers = health.questions.map(({ question, answer, ok }) => [
    `${ok ? styled('green', 'ok  ') : styled('yellow', 'look')} ${styled('bold', question)}`,
    ...indent([`   ${stripControls(answer)}`]),
  ]);
  return { json: health, text: paragraphs(...answers, alertLines(health.alerts)).join('\n') };
}
