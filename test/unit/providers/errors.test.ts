import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { type CallFailure, explainFailure } from '../../../providers/calls/failure.ts';
import { RetryingClient } from '../../../providers/calls/retrying-client.ts';
import { makeRelease, ParamRules } from '../../../providers/release.ts';
import { MAX_REPLY_BYTES } from '../../../providers/reply.ts';
import { scriptedProvider } from '../../support/provider.ts';

/** Sends one request to a provider that always answers in this way. */
async function send(status: number, body: unknown, headers = {}, options = { retry: false }) {
  const provider = await scriptedProvider((_call, response) => {
    response.writeHead(status, { 'content-type': 'application/json', 'retry-after-ms': '0', ...headers });
    response.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    // A client that tries again gets an answer, and does not keep trying for minutes.
    provider.script = () => 'OK';
  });
  onTestFinished(provider.close);
  const client = new RetryingClient({ url: provider.url, headers: {} }, (reply) => ({ reply }));
  return client.send({}, options);
}

const openai = (message: string, fields = {}) => ({
  error: { message, type: 'invalid_request_error', param: null, code: null, ...fields },
});
const anthropic = (type: string, message: string, details?: object) => ({
  type: 'error',
  error: { type, message, details },
});
const gemini = (code: number, status: string, message: string) => [{ error: { code, message, status } }];
const mistral = (message: unknown, type = 'invalid_request_error') => ({ object: 'error', message, type, code: null });

const TOOLS_ON_RESPONSES = openai(
  "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
  { param: 'reasoning_effort' },
);
const ONLY_ON_RESPONSES = openai('This model is only supported in v1/responses and not in v1/chat/completions.');
const notOnChatAtBedrock = (model: string) =>
  openai(`The model '${model}' does not support the '/v1/chat/completions' API`, { code: 'validation_error' });
const UNKNOWN_TO_GEMINI = gemini(400, 'INVALID_ARGUMENT', 'Invalid JSON payload received. Unknown name "seed".');
const EXTRA = [{ type: 'extra_forbidden', loc: ['body', 'seed'], msg: 'Extra inputs are not permitted', input: 'x' }];
const EXTRA_SEED = { kind: 'rejected', param: 'seed', message: 'seed: Extra inputs are not permitted' } as const;

test.for<[string, number, unknown, Partial<CallFailure>]>([
  [
    "Azure's content filter",
    400,
    openai('Filtered.', { code: 'content_filter', innererror: { code: 'ResponsibleAIPolicyViolation' } }),
    { kind: 'blocked', summary: 'HTTP 400 content_filter' },
  ],
  [
    "OpenRouter's flagged input",
    403,
    { error: { code: 403, message: 'Flagged.', metadata: { reasons: ['violence'], flagged_input: 'x' } } },
    { kind: 'blocked' },
  ],
  ["OpenRouter's guardrail", 403, { error: { code: 403, message: 'Request blocked: injection' } }, { kind: 'blocked' }],
  ["OpenAI's misalignment block", 403, openai('No.', { code: 'misalignment_policy_violation' }), { kind: 'blocked' }],
  [
    "OpenAI's flagged prompt",
    400,
    openai('Invalid prompt: your prompt was flagged.', { code: 'invalid_prompt' }),
    { kind: 'blocked' },
  ],
  ['any other invalid prompt', 400, openai('Invalid prompt: empty.', { code: 'invalid_prompt' }), { kind: 'rejected' }],
  ['any other 403', 403, anthropic('permission_error', 'Not allowed.'), { kind: 'authentication' }],

  ['tools that need Responses', 400, TOOLS_ON_RESPONSES, { kind: 'wrong_api' }],
  [
    'the same, as it was first worded',
    400,
    openai('Function tools are not supported for m in /v1/chat/completions. Please use /v1/responses instead.'),
    { kind: 'wrong_api' },
  ],
  ['a model that needs Responses', 404, ONLY_ON_RESPONSES, { kind: 'wrong_api' }],
  [
    'one that is "not a chat model"',
    404,
    openai('This is not a chat model and thus not supported in the v1/chat/completions endpoint.'),
    { kind: 'wrong_api' },
  ],
  [
    'the same on Azure',
    400,
    { error: { code: 'OperationNotSupported', message: 'The chatCompletion operation does not work with m.' } },
    { kind: 'wrong_api' },
  ],
  ['a model that is gone', 404, openai('No such model.', { code: 'model_not_found' }), { kind: 'unknown_model' }],
  ['one that Mistral does not have', 400, mistral('Invalid model: m', 'invalid_model'), { kind: 'unknown_model' }],
  ["Ollama's plain text", 404, { error: 'model not found' }, { kind: 'unknown_model', message: 'model not found' }],

  [
    "Gemini's array",
    400,
    UNKNOWN_TO_GEMINI,
    {
      kind: 'rejected',
      param: 'seed',
      summary: 'HTTP 400 INVALID_ARGUMENT',
      message: UNKNOWN_TO_GEMINI[0].error.message,
    },
  ],
  ["Gemini's bad key", 400, gemini(400, 'INVALID_ARGUMENT', 'API key not valid.'), { kind: 'authentication' }],
  ["Gemini's rate limit", 429, gemini(429, 'RESOURCE_EXHAUSTED', 'You exceeded your quota.'), { kind: 'throttled' }],
  ["Mistral's list of fields", 422, mistral({ detail: EXTRA }), EXTRA_SEED],
  ['the same list by itself', 422, { detail: EXTRA }, EXTRA_SEED],
  ["Mistral's text", 400, mistral('Too many tokens.'), { kind: 'rejected', message: 'Too many tokens.' }],
  [
    "Anthropic's parameter",
    400,
    anthropic('invalid_request_error', 'top_k: Extra inputs are not permitted'),
    { kind: 'rejected', param: 'top_k' },
  ],

  [
    "Anthropic's monthly cap",
    429,
    anthropic('rate_limit_error', 'Limit reached.', { error_code: 'enforced_spend_limit_reached' }),
    { kind: 'quota', summary: 'HTTP 429 enforced_spend_limit_reached' },
  ],
  [
    'a limit that the customer set',
    400,
    anthropic('invalid_request_error', 'You have reached your specified workspace API usage limits.'),
    { kind: 'quota' },
  ],
  ['no credit', 400, anthropic('invalid_request_error', 'Your credit balance is too low.'), { kind: 'quota' }],
  ["Anthropic's 402", 402, anthropic('billing_error', 'Pay.'), { kind: 'quota' }],
  ["OpenAI's empty account", 429, openai('Pay.', { type: 'insufficient_quota', code: 'other' }), { kind: 'quota' }],
  ["Anthropic's rate limit", 429, anthropic('rate_limit_error', 'Slow down.'), { kind: 'throttled' }],
  ["Anthropic's 529", 529, anthropic('overloaded_error', 'Overloaded'), { kind: 'unavailable' }],

  ["a proxy's page", 502, '<h1>Bad Gateway</h1>', { kind: 'unavailable', message: '<h1>Bad Gateway</h1>' }],
  ['no body', 400, '', { kind: 'rejected', summary: 'HTTP 400' }],
  ['a code that is not one word', 400, { error: { code: 'ann@example.com', type: 7 } }, { summary: 'HTTP 400' }],
])('the meaning of %s', async ([, status, body, meaning]) => {
  expect(await send(status, body)).toMatchObject(meaning);
});

test('an overloaded provider is asked again, and an account at its spend limit is not', async () => {
  const capped = anthropic('rate_limit_error', 'Limit reached.', { error_code: 'enforced_spend_limit_reached' });
  expect(await send(529, anthropic('overloaded_error', 'Overloaded'), {}, { retry: true })).toHaveProperty('reply');
  expect(await send(429, capped, {}, { retry: true })).toMatchObject({ kind: 'quota' });
});

test.for<[string, number, unknown, RegExp]>([
  ['tools that need Responses', 400, TOOLS_ON_RESPONSES, /\. Add "api: responses" for m in config\/models.yaml\.$/],
  ['a model that needs Responses', 404, ONLY_ON_RESPONSES, /\. Add "api: responses" for m in/],
  ['a GPT model on Bedrock', 400, notOnChatAtBedrock('openai.m'), /"api: responses"/],
  ['Claude on Bedrock', 400, notOnChatAtBedrock('us.anthropic.m'), /only on .*Messages.*"api: messages"/],
  ['a parameter that Gemini does not know', 400, UNKNOWN_TO_GEMINI, /Unknown name "seed".*drop: \[seed]/],
  ['one that Mistral does not know', 422, mistral({ detail: EXTRA }), /not permitted.*drop: \[seed]/],
])('the advice for %s', async ([, status, body, advice]) => {
  const release = makeRelease({ model: 'm', provider: { baseUrl: '' }, params: ParamRules.parse({}), tools: [] });
  expect(explainFailure((await send(status, body)) as CallFailure, release)).toMatch(advice);
});

test.for([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
] as const)('a reply or an error in %s is read', async ([encoding, compress]) => {
  const headers = { 'content-encoding': encoding };
  expect(await send(200, compress('{"said":"é"}'), headers)).toMatchObject({ reply: { said: 'é' } });
  expect(await send(404, compress(JSON.stringify(ONLY_ON_RESPONSES)), headers)).toMatchObject({ kind: 'wrong_api' });
});

test('a compressed reply that is corrupt, or too large once it is decoded, is no reply', async () => {
  for (const body of [Buffer.from('{}'), gzipSync(Buffer.alloc(MAX_REPLY_BYTES + 1), { level: 1 })])
    expect(await send(200, body, { 'content-encoding': 'gzip' })).toMatchObject({ kind: 'unavailable' });
});
