import { availableParallelism, cpus } from 'node:os';
import { bounds } from './bounds.ts';
import { canary } from './canary.ts';
import { features } from './features.ts';
import { gateway } from './gateway.ts';
import { online } from './online.ts';
import { rateLimit, suite } from './suite.ts';

const BENCHMARKS: Record<string, () => Promise<string[]>> = {
  suite,
  features,
  bounds,
  online,
  'rate-limit': rateLimit,
  gateway,
  canary,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
console.log(`${availableParallelism()} cores, ${cpus()[0]?.model}`);
for (const name of names) {
  const benchmark = BENCHMARKS[name];
  if (!benchmark) throw new Error(`There is no benchmark "${name}". There are ${Object.keys(BENCHMARKS).join(', ')}.`);
  console.log(`\n${name}\n${(await benchmark()).join('\n')}`);
}
