// A help desk with its own retrieval, and the endpoint that lets Changeover run golden cases through it.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { search } from './retrieval/search.js';

const here = (path) => new URL(path, import.meta.url);
const PROMPT = readFileSync(here('prompts/system.md'), 'utf8');

// A hash of everything that shapes an answer. A commit id would change with the docs, and miss uncommitted edits.
const sources = [
  'server.js',
  'prompts/system.md',
  ...readdirSync(here('retrieval'))
    .sort()
    .map((name) => `retrieval/${name}`),
];
const REVISION = sources
  .reduce((hash, path) => hash.update(readFileSync(here(path))), createHash('sha256'))
  .digest('hex')
  .slice(0, 12);

/** The app's pipeline. In an eval, a case's `context` stands in for the live articles, and retrieval still picks among them. */
async function answer({ model, messages, context }) {
  const retrieved = search(messages.at(-1).content, context);
  const articles = {
    role: 'user',
    content: `Retrieved text:\n${retrieved.map(({ id, text }) => `[${id}] ${text}`).join('\n')}`,
  };
  const response = await fetch(`${process.env.OPENAI_BASE_URL ?? 'https://api.openai.com/v1'}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({
      model,
      messages: [{ role: 'system', content: PROMPT }, ...messages.slice(0, -1), articles, messages.at(-1)],
    }),
  });
  // A 429 that is passed on slows the run down. Any other error leaves the run unscored.
  if (!response.ok) return [response.status === 429 ? 429 : 502, { error: 'The model did not answer.' }];
  const { choices, model: answeredBy, usage } = await response.json();
  return [
    200,
    {
      answer: choices[0].message.content ?? '',
      revision: REVISION,
      model: answeredBy,
      context: retrieved,
      usage: usage && { input: usage.prompt_tokens, output: usage.completion_tokens },
    },
  ];
}

const server = createServer((request, response) => {
  const reply = request.url === '/eval' ? json(request).then(answer) : Promise.resolve([404, {}]);
  void reply
    .catch(() => [500, { error: 'The app failed.' }])
    .then(([status, body]) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
    );
});
server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}/eval`),
);
