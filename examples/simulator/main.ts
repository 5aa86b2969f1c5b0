import { Command, InvalidArgumentError, Option } from 'commander';
import { startProvider } from './provider.ts';
import { sendTraffic } from './traffic.ts';

const APPS = { 'app-assistant': 'grocery', 'ask-ops': 'stores' } as const;

interface TrafficFlags {
  token: string;
  gateway: string;
  suite: keyof typeof APPS;
  perSecond: number;
  minutes?: number;
}

const program = new Command('simulator').description('A simulated provider and users for the examples.');

program
  .command('provider')
  .description('serve the simulated models until interrupted')
  .option('--port <port>', 'the loopback port', positive, 4010)
  .action(async ({ port }: { port: number }) => {
    const { url } = await startProvider({ port });
    console.log(`The simulated provider is at ${url}`);
  });

program
  .command('traffic')
  .description('send conversations to the gateway')
  .requiredOption('--token <token>', 'an app token')
  .option('--gateway <url>', "the gateway's URL", 'http://127.0.0.1:4401')
  .addOption(new Option('--suite <name>', 'whose users to play').choices(Object.keys(APPS)).default('app-assistant'))
  .option('--per-second <n>', 'new conversations a second', positive, 5)
  .option('--minutes <n>', 'stop after this long, instead of at Ctrl-C', positive)
  .action(async ({ gateway, minutes, ...flags }: TrafficFlags) => {
    const stop = new AbortController();
    process.once('SIGINT', () => stop.abort());
    if (minutes) setTimeout(() => stop.abort(), minutes * 60_000).unref();
    const gatewayUrl = gateway.replace(/\/$/, '');
    const { conversations, errors } = await sendTraffic({
      ...flags,
      gatewayUrl,
      app: APPS[flags.suite],
      seed: Date.now(),
      signal: stop.signal,
    });
    console.log(`${conversations} conversations finished and ${errors} failed.`);
    if (errors > 0)
      program.error(`Check the token, and that the provider and the gateway at ${gatewayUrl} are running.`);
  });

await program.parseAsync().catch((error: Error) => program.error(error.message));

function positive(text: string): number {
  const value = Number(text);
  if (!(value > 0 && Number.isFinite(value))) throw new InvalidArgumentError('Give a number above 0.');
  return value;
}
