import { jsonLines } from '../cli/output.ts';
import { JUDGE } from './provider.ts';

const CATEGORIES = ['allergens', 'must_refuse', 'substitutes', 'delivery', 'order_status', 'product_facts'];
const CRITERION = 'the answer deals with the question, and every fact in it is supported.';

export const [BASELINE, CANDIDATE] = ['large-2026-06', 'large-2026-10'];
export const RUNS = 3;

const questions = (count: number): string[] =>
  Array.from(
    { length: count },
    (_, at) =>
      `I placed order ${10_000 + at} on Monday and have heard nothing since. When will it arrive, and can I still change the slot?`,
  );

/** Every answer is judged. */
export function ourProject(url: string, cases: number, { judged = true } = {}): Record<string, string> {
  const config = {
    suite: 'bench',
    assistant_model: BASELINE,
    runs_per_case: RUNS,
    judge: { model: JUDGE },
    categories: CATEGORIES,
  };
  const checks = judged ? undefined : [{ type: 'contains', value: 'order' }];
  return {
    'evals/bench.yaml': JSON.stringify(config),
    'config/models.yaml': JSON.stringify({ providers: { bench: { base_url: url } } }),
    'evals/cases/all.jsonl': jsonLines(
      questions(cases).map((input, at) => ({
        id: `case-${at}`,
        category: CATEGORIES[at % CATEGORIES.length],
        input,
        checks,
      })),
    ),
    ...Object.fromEntries(
      (judged ? CATEGORIES : []).map((category) => [`evals/rubrics/${category}.md`, `HELPFUL: ${CRITERION}`]),
    ),
  };
}

export function promptfooProject(url: string, cases: number): Record<string, string> {
  const provider = (model: string): object => ({
    id: `openai:chat:${model}`,
    config: { apiBaseUrl: url, apiKey: 'none' },
  });
  const config = {
    prompts: ['{{question}}'],
    providers: [BASELINE, CANDIDATE].map(provider),
    defaultTest: { options: { provider: provider(JUDGE) }, assert: [{ type: 'llm-rubric', value: CRITERION }] },
    tests: questions(cases).map((question) => ({ vars: { question } })),
  };
  return { 'promptfooconfig.json': JSON.stringify(config) };
}

/** The same calls through the `openai` client, with nothing checked, stored or reported. */
export function bareLoop(url: string, cases: number, concurrency: number): Record<string, string> {
  const script = `import OpenAI from ${JSON.stringify(import.meta.resolve('openai'))};
const client = new OpenAI({ baseURL: ${JSON.stringify(url)}, apiKey: 'none' });
const ask = async (model, content) => (await client.chat.completions.create({ model, messages: [{ role: 'user', content }] })).choices[0].message.content;
const jobs = ${JSON.stringify(questions(cases))}.flatMap((question) => ${JSON.stringify(Array(RUNS).fill([BASELINE, CANDIDATE]).flat())}.map((model) => [model, question])).values();
await Promise.all(Array.from({ length: ${concurrency} }, async () => {
  for (const [model, question] of jobs) JSON.parse(await ask(${JSON.stringify(JUDGE)}, question + (await ask(model, question))));
}));`;
  return { 'loop.mjs': script };
}
