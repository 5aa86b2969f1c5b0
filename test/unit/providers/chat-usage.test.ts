import { expect, test } from 'vitest';
import { ParamRules } from '../../../providers/release.ts';
import { askForUsage, UsageFilter } from '../../../providers/wires/chat-usage.ts';
import { DONE, event } from '../../support/events.ts';
import { choices, streamOf, usage } from '../../support/usage-stream.ts';

const lastWithUsage = event({ choices: choices({ content: 'Yes.' }, 'stop'), usage }) + DONE;
const failure = event({ choices: [], usage, error: { message: 'Overloaded.' } });
const noChoices = event({ choices: [], prompt_filter_results: [] });

test.for([
  ['OpenAI’s additions are taken out', streamOf(true), streamOf(false)],
  ['also with other line endings', streamOf(true).replaceAll('\n', '\r\n'), streamOf(false).replaceAll('\n', '\r\n')],
  ['also with spaces', ': ping\ndata: {"usage": null, "choices": [{}]}\n\n', ': ping\ndata: {"choices": [{}]}\n\n'],
  ['totals on the last piece of the answer stay', lastWithUsage, lastWithUsage],
  ['an error stays', failure, failure],
  ['another chunk with no choices stays', noChoices, noChoices],
  ['a line that never ends is passed on', 'data: {"cho', 'data: {"cho'],
])('however a stream is split, %s', ([, sent, seen]) => {
  const bytes = Buffer.from(sent);
  for (const size of [1, 7, bytes.length]) {
    const [filter, out] = [new UsageFilter(), [] as Buffer[]];
    for (let at = 0; at < bytes.length; at += size) out.push(filter.push(bytes.subarray(at, at + size)));
    expect(Buffer.concat([...out, filter.end()]).toString()).toBe(seen);
  }
});

test.for<[string, object, object, object | undefined]>([
  [
    'keeps the app’s other options',
    { stream_options: { include_obfuscation: false } },
    {},
    { include_obfuscation: false, include_usage: true },
  ],
  ['is done for an app that said no', { stream_options: { include_usage: false } }, {}, { include_usage: true }],
  ['is not done without a stream', { stream: false }, {}, undefined],
  ['is not done against a release’s rule', {}, { drop: ['stream_options'] }, undefined],
])('asking for usage %s', ([, body, rules, options]) => {
  expect(askForUsage({ stream: true, ...body }, ParamRules.parse(rules))?.stream_options).toEqual(options);
});
