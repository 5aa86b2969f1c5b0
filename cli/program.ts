import { readFileSync } from 'node:fs';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { DecisionKind } from '../evals/rollout.ts';
import { DEFAULT_DATA } from './connection.ts';
import type { Output } from './output.ts';

type Action = (...args: never[]) => Output | Promise<Output>;

// Each command's code is loaded when it runs, so that `--help` and `status` start quickly.
const modules = {
  admin: () => import('./commands/admin.ts'),
  check: () => import('./commands/check.ts'),
  demo: () => import('./demo/demo.ts'),
  gate: () => import('./commands/gate.ts'),
  init: () => import('./commands/init.ts'),
  processes: () => import('./commands/processes.ts'),
  rollout: () => import('./commands/rollout.ts'),
  up: () => import('./commands/up.ts'),
};

const whole =
  (least: number, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };

function percent(text: string): number {
  const value = Number(text.replace(/%$/, ''));
  if (value > 0 && value <= 50) return value;
  throw new InvalidArgumentError('Give a number above 0 and up to 50.');
}

const suite = (): Option => new Option('--suite <name>', 'which suite, when there are several');
const concurrency = (): Option => new Option('--concurrency <n>', 'how many runs at once').argParser(whole(1, 1000));
const host = (): Option => new Option('--host <address>', 'the address to listen on').default('127.0.0.1');
const port = (flag: string, of: string, usual: number): Option =>
  new Option(`${flag} <n>`, `the port of the ${of}; 0 picks a free one`).argParser(whole(0, 65_535)).default(usual);
const [API_PORT, GATEWAY_PORT] = [4400, 4401];

const DECISIONS: Record<Exclude<DecisionKind, 'approve'>, string> = {
  override: 'accept a tolerance category that failed or is too thin',
  extend: 'give a waiting step more time, or another try at unscored work',
  abort: 'end a rollout, with all traffic on the baseline',
  rollback: 'return all traffic to the baseline, also after the switch',
};

export function program(print: (output: Output) => void): Command {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
    version: string;
  };
  const root = new Command('changeover')
    .description('Moves an LLM feature to a new model version: suite, shadow, canary, switch.')
    .version(version)
    .option('--json', 'print one JSON value on stdout')
    .addHelpText('after', '\nExit codes: 0 pass or done, 1 fail or refused, 2 bad input or usage, 3 inconclusive.')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  const add = (parent: Command, usage: string, summary: string, load: () => Promise<Action>): Command =>
    parent
      .command(usage)
      .description(summary)
      .action(async (...args: unknown[]) => print(await (await load())(...(args as never[]))));
  const remote: typeof add = (...args) =>
    add(...args).option('--data <dir>', "the local stack's folder, if it is not the usual one");

  root.commandsGroup('With no server:');
  add(root, 'init', 'write a starter project in this folder', async () => (await modules.init()).init)
    .option('--suite <name>', "the suite's name", 'assistant')
    .option('--model <model>', 'the model that production runs', 'gpt-4o-2024-08-06')
    .option('--judge <model>', 'the model that grades answers', 'gpt-5.5-2026-04-23');
  add(
    root,
    'check',
    "check the project's files, and call nothing",
    async () => (await modules.check()).check,
  ).addOption(suite());
  add(root, 'eval', 'run the golden set on one model', async () => (await modules.gate()).evaluate)
    .requiredOption('--out <file>', 'where to write the results')
    .option('--model <model>', 'the model to run, in place of assistant_model')
    .addOption(concurrency())
    .addOption(suite());
  add(
    root,
    'gate [results...]',
    'compare a candidate with the baseline, per category',
    async () => (await modules.gate()).gate,
  )
    .usage('BASELINE.json CANDIDATE.json | --candidate MODEL [options]')
    .option('--candidate <model>', 'run the golden set on this model and on assistant_model')
    .addOption(concurrency())
    .addOption(suite());
  add(root, 'demo', 'watch three rollouts against a simulated provider', async () => (await modules.demo()).demo);

  root.commandsGroup('Running it:');
  add(root, 'up', 'run the whole stack, and apply the project in this folder', async () => (await modules.up()).up)
    .option('--data <dir>', `where to keep its data (default: ${DEFAULT_DATA})`)
    .addOption(port('--port', 'API', API_PORT))
    .addOption(port('--gateway-port', 'gateway', GATEWAY_PORT))
    .addOption(host());
  add(root, 'serve', 'run the API', async () => (await modules.processes()).serve)
    .addOption(port('--port', 'API', API_PORT))
    .addOption(host());
  add(root, 'worker', 'run a worker', async () => (await modules.processes()).worker);
  add(root, 'gateway', 'run a gateway', async () => (await modules.processes()).gateway)
    .option('--data <dir>', 'where to keep the last routes', DEFAULT_DATA)
    .addOption(port('--port', 'gateway', GATEWAY_PORT))
    .addOption(host());
  add(
    root,
    'migrate',
    'prepare the database, and print the first admin token',
    async () => (await modules.processes()).migrateDatabase,
  );

  root.commandsGroup('Against a server:');
  remote(
    root,
    'apply',
    "send the project's files to the server; moves no traffic",
    async () => (await modules.admin()).apply,
  )
    .option('--reason <text>', 'why, for the audit trail')
    .addOption(suite());
  const token = root.command('token').description('manage tokens');
  remote(
    token,
    'create <name>',
    'create a token for a person or an app',
    async () => (await modules.admin()).createToken,
  ).addOption(
    new Option('--role <role>', 'what it may do')
      .choices(['admin', 'lead', 'approver', 'viewer', 'app'])
      .makeOptionMandatory(),
  );

  const rollout = root.command('rollout').description('start, follow and decide on rollouts');
  remote(rollout, 'start <model>', 'start a rollout of a model', async () => (await modules.rollout()).start)
    .option('--percent <n>', "the canary's share of conversations", percent)
    .addOption(suite());
  remote(rollout, 'list', 'list rollouts, newest first', async () => (await modules.rollout()).list).addOption(suite());
  remote(
    rollout,
    'status <id>',
    'where a rollout is, and who must do what next',
    async () => (await modules.rollout()).status,
  );
  remote(
    rollout,
    'watch <id>',
    'follow a rollout until it needs a person or ends',
    async () => (await modules.rollout()).watch,
  );
  remote(rollout, 'report <id>', "a rollout's whole record", async () => (await modules.rollout()).report);

  const decision = (kind: DecisionKind, summary: string, needs: 'step' | 'reason'): Command =>
    remote(rollout, `${kind} <id>`, summary, async () => (await modules.rollout()).decide.bind(undefined, kind))
      .addOption(
        new Option('--step <step>', 'the step that it is about')
          .choices(['suite', 'shadow', 'canary', 'switch'])
          .makeOptionMandatory(needs === 'step'),
      )
      .option('--evidence <id>', 'the evidence that you read, as "status" prints it')
      .addOption(new Option('--reason <text>', 'why, for the record').makeOptionMandatory(needs === 'reason'));
  decision('approve', 'approve a step whose gate has passed', 'step');
  for (const [kind, summary] of Object.entries(DECISIONS)) decision(kind as DecisionKind, summary, 'reason');
  return root;
}
