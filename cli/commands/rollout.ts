import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { RolloutView } from '../../api/rollouts/schemas.ts';
import { decisionAnswer } from '../../format/rollout.ts';
import type { DecisionKind } from '../../rollout/state.ts';
import { InputError } from '../../util/errors.ts';
import { ApiClient, type DecisionRequest } from '../api-client.ts';
import { type CommandOutput, EXIT, EXIT_BY_VERDICT, printStderr, toJsonLines } from '../output.ts';
import { forecastLines } from '../render/forecast.ts';
import { nextActionLines, reportLines, rolloutListLines, statusLines, stepSummary } from '../render/rollout.ts';
import { colouredStatus, paragraphs } from '../render/terminal.ts';
import { clientFor, resolveSuiteName, type ServerOptions } from '../server-options.ts';

const POLL_MS = 500;
const SWITCH_MS = 10_000;
const LOG_EVERY_MS = 10_000;

interface StartOptions extends ServerOptions {
  percent?: number;
  acceptUncalibrated?: string;
  prompt?: string[];
  tools?: string;
  max?: string;
  dryRun?: boolean;
}

export async function start(model: string | undefined, options: StartOptions): Promise<CommandOutput> {
  if (!model && !options.prompt && !options.tools)
    throw new InputError('Give a model, --prompt [NAME=]FILE or --tools FILE.');
  const { percent, max, acceptUncalibrated, dryRun } = options;
  const shaping = (await import('../../project/load/prompt-flags.ts')).readPromptFlags(options);
  const started = await clientFor(options).start({
    model,
    ...shaping,
    suite: await resolveSuiteName(options),
    percent,
    max,
    acceptUncalibrated,
    dryRun,
  });
  for (const warning of started.warnings) printStderr(`Warning: ${warning}`);
  const outcome = started.id
    ? [`Started ${started.id}. Follow it with:`, `  $ changeover rollout watch ${started.id}`]
    : ['Nothing was started.'];
  return {
    json: started,
    text: paragraphs(started.forecast ? forecastLines(started.forecast) : [], outcome).join('\n'),
  };
}

export async function status(id: string, options: ServerOptions): Promise<CommandOutput> {
  return statusOutput(await clientFor(options).status(id));
}

export async function list(options: ServerOptions): Promise<CommandOutput> {
  const views = await clientFor(options).list(options.suite);
  return { json: views, text: rolloutListLines(views).join('\n') };
}

export async function report(
  id: string,
  options: ServerOptions & { examples?: string; out?: string },
): Promise<CommandOutput> {
  const client = clientFor(options);
  const record = await client.report(id);
  if (options.examples) writeFileSync(options.examples, toJsonLines(await client.examples(id)));
  const text = reportLines(record).join('\n');
  if (!options.out) return { json: record, text };
  writeFileSync(
    options.out,
    `${options.out.endsWith('.json') ? JSON.stringify(record, null, 2) : stripVTControlCharacters(text)}\n`,
  );
  return { json: record, text: `Wrote the record of ${id} to ${options.out}.` };
}

/** Follows a rollout until it needs a person or ends. */
export async function watch(id: string, options: ServerOptions): Promise<CommandOutput> {
  const screen = process.stderr.isTTY ? redrawn() : logged();
  let view = await clientFor(options).status(id);
  while (view.state === 'running' && !view.unwatched?.workflowLost) {
    screen.show(view);
    await sleep(POLL_MS);
    // A watch can last for days, and the server may restart meanwhile.
    try {
      view = await clientFor(options).status(id);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  screen.clear();
  if (view.state === 'running') return { ...statusOutput(view), exit: EXIT.inconclusive };
  const blockedOn = view.state === 'blocked' ? view.gates[view.step]?.verdict : undefined;
  const good = view.state === 'awaiting_approval' || view.state === 'switched';
  return { ...statusOutput(view), exit: good ? EXIT.done : EXIT_BY_VERDICT[blockedOn ?? 'fail'] };
}

export async function decide(
  kind: DecisionKind,
  id: string,
  options: ServerOptions & DecisionRequest,
): Promise<CommandOutput> {
  const { step, evidence, reason, percent } = options;
  const client = clientFor(options);
  const decision = await client.decide(id, kind, { step, evidence, reason, percent });
  const after = decision.outcome === 'accepted' ? await afterSwitching(client, id) : undefined;
  const answer = decisionAnswer(decision);
  return {
    json: { ...decision, state: after?.state, next: after?.next },
    text: paragraphs(
      [`${kind}: ${colouredStatus(decision.outcome)}. ${answer}`],
      after ? nextActionLines(after) : [],
    ).join('\n'),
    exit: { accepted: EXIT.done, refused: EXIT.refused, pending: EXIT.inconclusive }[decision.outcome],
  };
}

/** The switch's checks take a moment, and whoever approved it should see what came of them. */
async function afterSwitching(client: ApiClient, id: string): Promise<RolloutView> {
  const giveUpAt = Date.now() + SWITCH_MS;
  for (;;) {
    const view = await client.status(id);
    if (view.step !== 'switch' || view.state !== 'running' || Date.now() > giveUpAt) return view;
    await sleep(POLL_MS / 5);
  }
}

function statusOutput(view: RolloutView): CommandOutput {
  return { json: view, text: statusLines(view, Date.now()).join('\n') };
}

interface Screen {
  show(view: RolloutView): void;
  clear(): void;
}

function redrawn(): Screen {
  const { stderr } = process;
  let height = 0;
  const draw = (lines: string[]): void => {
    // Wrapping is off while drawing, so that each line takes one row and the next frame can cover it.
    stderr.write(
      `${height > 0 ? `\x1b[${height}A` : ''}\x1b[J\x1b[?7l${lines.map((line) => `${line}\n`).join('')}\x1b[?7h`,
    );
    height = lines.length;
  };
  return {
    show: (view) => draw(statusLines(view, Date.now()).slice(0, (stderr.rows || 50) - 1)),
    clear: () => draw([]),
  };
}

function logged(): Screen {
  let last = { step: '', line: '', at: 0 };
  return {
    show(view) {
      const now = {
        step: view.step,
        line: `${view.step}: ${stepSummary(view, view.step, Date.now())}`,
        at: Date.now(),
      };
      if (now.step === last.step && (now.line === last.line || now.at - last.at < LOG_EVERY_MS)) return;
      printStderr(now.line);
      last = now;
    },
    clear() {},
  };
}
