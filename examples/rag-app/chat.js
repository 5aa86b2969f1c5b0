// A help centre's chat on the Vercel AI SDK. It turns each question into a query, and answers from the articles that it finds.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, streamText } from 'ai';
import { search } from './retrieval/search.js';

const prompt = (name) => readFileSync(new URL(`prompts/${name}.md`, import.meta.url), 'utf8');
const [ANSWER, REWRITE, TITLE] = [prompt('answer'), prompt('rewrite'), prompt('title')];

/** An odd number, so that what is sent begins with a question. */
const SENT_MESSAGES = 5;

function answerPrompt(articles) {
  const values = {
    date: new Date().toISOString().slice(0, 10),
    context: articles.map(({ id, text }) => `[${id}] ${text}`).join('\n') || 'No article was found.',
  };
  return ANSWER.replace(/\{\{(\w+)\}\}/g, (_, name) => values[name]);
}

/** One customer's conversation. `onText` is given each piece of an answer as it arrives. */
export function openChat({ baseURL, apiKey, model: name }, id = randomUUID()) {
  const model = createOpenAI({ baseURL, apiKey, headers: { 'x-conversation-id': id } }).chat(name);
  const history = [];
  let articles = [];
  let title;

  const recent = () => history.slice(-SENT_MESSAGES);

  async function answer(onText) {
    const result = streamText({ model, system: answerPrompt(articles), messages: recent() });
    for await (const piece of result.textStream) onText?.(piece);
    const content = await result.text;
    history.push({ role: 'assistant', content });
    return content;
  }

  return {
    async ask(question, onText) {
      history.push({ role: 'user', content: question });
      const query = await generateText({ model, system: REWRITE, messages: recent() });
      articles = search(query.text);
      const text = await answer(onText);
      title ??= (await generateText({ model, system: TITLE, prompt: question })).text;
      return text;
    },

    /** Replaces the last answer with a new one from the same articles. */
    regenerate(onText) {
      history.pop();
      return answer(onText);
    },

    title: () => title,
  };
}
