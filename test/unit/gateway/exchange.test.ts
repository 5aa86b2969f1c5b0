import { expect, test } from 'vitest';
import { type Exchange, packExchange } from '../../../gateway/recorder/exchange.ts';
import { Redactor } from '../../../traffic/redaction/redactor.ts';
import { Packer } from '../../../traffic/storage/packer.ts';
import { DONE, delta, event } from '../../support/events.ts';

const whole = (body: object, status = 200) => ({ status, streamed: false, text: JSON.stringify(body) });
const stream = (text: string) => ({ status: 200, streamed: true, text });
const completion = (content: string, finish_reason = 'stop') => ({
  model: 'answered',
  choices: [{ message: { role: 'assistant', content }, finish_reason }],
});

const usage = {
  prompt_tokens: 1000,
  prompt_tokens_details: { cached_tokens: 900 },
  completion_tokens: 200,
  completion_tokens_details: { reasoning_tokens: 150 },
};
const TOTALS = { usage: { input: 1000, output: 200 } };
const FREE = { usage: { input: 0, output: 0 } };
const facts = { id: 'call', at: 0, model: 'requested' };

test.for<[string, Partial<Exchange> & Pick<Exchange, 'reply'>, object]>([
  ['cached and reasoning tokens are in the totals once', { reply: whole({ ...completion('No'), usage }) }, TOTALS],
  [
    'and once in those of a stream',
    { reply: stream(delta({ content: 'Yes' }, 'stop') + event({ choices: [], usage }) + DONE) },
    TOTALS,
  ],
  [
    'reasoning that uses up the budget is a failed answer',
    { reply: whole(completion('', 'length')) },
    { ending: 'cut_off', fault: 'cut_off' },
  ],
  [
    'and is one on Responses',
    {
      api: 'responses',
      request: JSON.stringify({ input: 'Think' }),
      reply: whole({ id: 'resp_1', status: 'incomplete', output: [{ id: 'rs_1', type: 'reasoning', summary: [] }] }),
    },
    { ending: 'cut_off', fault: 'cut_off' },
  ],
  ['a 400 is a rejection, and is free', { reply: whole({}, 400) }, { ending: 'error', fault: 'rejected', ...FREE }],
  ['a 500 is an error, and is free', { reply: whole({}, 500) }, { ending: 'error', fault: 'error', ...FREE }],
  [
    'an app that leaves is not the model’s fault, and the cost is unknown',
    { abandoned: true, reply: stream(delta({ content: 'It has ' })) },
    { ending: 'abandoned', fault: undefined, usage: undefined },
  ],
  ['the model is the one that answered', { reply: whole(completion('Yes')) }, { model: 'answered', fault: undefined }],
  [
    'a fallback keeps the candidate’s model and fault',
    { facts: { ...facts, fault: 'timeout' }, reply: whole(completion('Yes')) },
    { ending: 'answered', model: 'requested', fault: 'timeout', covered: true },
  ],
])('of an exchange: %s', ([, given, expected]) => {
  const request = JSON.stringify({ messages: [{ role: 'user', content: 'Hello' }] });
  const exchange: Exchange = { api: 'chat', suite: 'shop', request, abandoned: false, labels: {}, facts, ...given };
  expect(packExchange(exchange, new Packer(new Redactor('key'))).facts).toMatchObject(expected);
});
