import type { HealthView } from '../../api/online/health.ts';
import type { OnlineReport } from '../../api/online/report.ts';
import { daysFrom } from '../../evals/days.ts';
import { InputError } from '../../models/errors.ts';
import { EXIT, type Output, say } from '../output.ts';
import { alertLines, categoryLines, dayLines, summaryLines } from '../render/online.ts';
import { indent, paragraphs, plain, styled } from '../render/text.ts';
import { clientFor, type ServerOptions, suiteMeant } from './rollout.ts';

const stillRunning = (): void =>
  say('It is still running, or waits for a worker. Ctrl-C leaves it to finish on the server.');

export async function run({
  day,
  to = day,
  ...options
}: ServerOptions & { day: string; to?: string }): Promise<Output> {
  const [client, suite] = [clientFor(options), await suiteMeant(options)];
  await client.run('/api/online/days', { suite, day, to }, stillRunning);
  const whole = await client.get<OnlineReport>('/api/online', { suite, until: to, days: daysFrom(day, to).length });
  const own = <T extends { day: string }>(rows: T[]): T[] => rows.filter((row) => row.day >= day);
  const ran = { ...whole, first: day, days: own(whole.days), overall: own(whole.overall), signals: own(whole.signals) };
  return {
    json: ran,
    text: paragraphs(dayLines(ran), alertLines(ran.alerts)).join('\n'),
    exit: ran.days.some(({ unscored }) => unscored > 0) ? EXIT.inconclusive : EXIT.done,
  };
}

export async function report({
  days,
  category,
  ...options
}: ServerOptions & { days?: number; category?: string }): Promise<Output> {
  const found = await clientFor(options).get<OnlineReport>('/api/online', { suite: await suiteMeant(options), days });
  const names = found.categories.map(({ name }) => name);
  if (category !== undefined && !names.includes(category))
    throw new InputError(`${found.suite} has no category "${category}". It has ${names.join(', ')}.`);
  const lines = category === undefined ? summaryLines(found) : categoryLines(found, category);
  return { json: found, text: paragraphs(lines, alertLines(found.alerts)).join('\n') };
}

export async function weekly(options: ServerOptions): Promise<Output> {
  const note = await clientFor(options).run<string[]>(
    '/api/online/weekly',
    { suite: await suiteMeant(options) },
    stillRunning,
  );
  return { json: { note }, text: note.map((line) => `- ${plain(line)}`).join('\n') };
}

export async function status(options: ServerOptions): Promise<Output> {
  const health = await clientFor(options).get<HealthView>('/api/status', { suite: await suiteMeant(options) });
  const answers = health.questions.map(({ question, answer, ok }) => [
    `${ok ? styled('green', 'ok  ') : styled('yellow', 'look')} ${styled('bold', question)}`,
    ...indent([`   ${plain(answer)}`]),
  ]);
  return { json: health, text: paragraphs(...answers, alertLines(health.alerts)).join('\n') };
}
