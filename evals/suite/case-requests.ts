import { type Case, caseMessages } from '../../project/schema/case.ts';
import { contextMessage, type Message } from '../../providers/message.ts';
import { fillTemplate, MAIN_PROMPT, missingVariables, rewritePrompt, templateOf } from '../../providers/prompts.ts';
import type { Prompt, Release } from '../../providers/release.ts';

// The few ways in which a golden case is changed before it is sent.

/**
 * If a release cannot rewrite the app's system message, production sends that message unchanged, so the case does too.
 * This happens when the release lacks the prompt, or treats the prompt's braces as plain text.
 */
export function caseAsSent(release: Release, golden: Case, inFiles: Prompt[]): Case {
  const { prompt, vars, ...rest } = golden;
  if (prompt === undefined && vars === undefined) return golden;
  const name = prompt ?? MAIN_PROMPT;
  const releaseTemplate = templateOf(release, name);
  const asTemplate = { name, template: '', vars: vars ?? {} };
  if (
    releaseTemplate &&
    (missingVariables(releaseTemplate, vars).length > 0 || rewritePrompt(release, '', asTemplate) !== undefined)
  )
    return golden;
  const built =
    releaseTemplate === undefined ? inFiles.find((one) => one.name === name)?.template : fillTemplate(releaseTemplate);
  const content = built && fillTemplate(built, vars);
  return content ? { ...rest, input: [{ role: 'system', content }, ...caseMessages({ input: golden.input })] } : golden;
}

/** Joins the retrieved text and the question into one user message. */
export function withContextJoined({ context = [], ...golden }: Case): Case {
  const messages = caseMessages({ input: golden.input });
  const at = messages.findLastIndex(({ role }) => role === 'user');
  const [question, text] = [messages[at], contextMessage(context).content as string];
  if (!question) return { ...golden, input: [...messages, contextMessage(context)] };
  const content: Message['content'] = Array.isArray(question.content)
    ? [{ type: 'text', text }, ...question.content]
    : `${text}\n\n${question.content ?? ''}`;
  return { ...golden, input: messages.with(at, { ...question, content }) };
}
