import type { Prompt, Release } from './release.ts';

// Apps load this file through the route client, so it may import only types.

export type { Prompt } from './release.ts'; // MOVED

export type Vars = Record<string, string>;

/** The name of the prompt that a suite gives as `prompt`. No entry of `prompts` can have it. */
export const MAIN_PROMPT = '';

export type PromptFields = Pick<Release, 'prompt' | 'prompts' | 'templated'>;

export const LITERAL_BRACES = String.raw`For braces that are meant as text, write \{{ in place of {{.`;

/** An odd number of backslashes before it makes it text, and each pair of them stands for one. */
const VARIABLE = /(?<!\\)(\\*)(\{\{[ \t]*([\p{L}_][\p{L}\p{N}_.-]{0,63})[ \t]*\}\})/gu;

/** There is one more piece of text than there are variables. */
interface Parsed {
  pieces: string[];
  variables: string[];
}

const MAX_PARSED = 1000;
const parsed = new Map<string, Parsed>();

function parse(template: string): Parsed {
  const known = parsed.get(template);
  if (known) return known;
  const fresh: Parsed = { pieces: [], variables: [] };
  let [piece, from] = ['', 0];
  for (const { 0: whole, 1: slashes = '', 2: braces, 3: name = '', index } of template.matchAll(VARIABLE)) {
    piece += template.slice(from, index) + slashes.slice(Math.ceil(slashes.length / 2));
    from = index + whole.length;
    if (slashes.length % 2 === 1) piece += braces;
    else {
      fresh.pieces.push(piece);
      fresh.variables.push(name);
      piece = '';
    }
  }
  fresh.pieces.push(piece + template.slice(from));
  if (parsed.size >= MAX_PARSED) parsed.clear();
  parsed.set(template, fresh);
  return fresh;
}

export function variablesOf(template: string): string[] {
  return [...new Set(parse(template).variables)];
}

export function missingVariables(template: string, vars: Vars = {}): string[] {
  return variablesOf(template).filter((name) => !Object.hasOwn(vars, name));
}

/** Undefined if a variable has no value. Values are put in once, and never read as templates. */
export function fillTemplate(template: string, vars: Vars = {}): string | undefined {
  const { pieces, variables } = parse(template);
  if (variables.some((name) => !Object.hasOwn(vars, name))) return undefined;
  return variables.reduce((text, name, at) => text + vars[name] + pieces[at + 1], pieces[0] ?? '');
}

/** Why no filled-in copy of a template could be recognised, if that is so. */
export function whyUnrecognisable(template: string): string | undefined {
  const { pieces, variables } = parse(template);
  if (variables.length > 0 && pieces.join('').trim() === '')
    return 'has no text of its own, so any message would be taken for it. Write the instructions in it.';
  const at = pieces.slice(1, -1).indexOf('');
  return at < 0
    ? undefined
    : `has nothing between {{${variables[at]}}} and {{${variables[at + 1]}}}, so their values cannot be told apart. Put a label between them, or make them one variable.`;
}

const asTemplates = new WeakMap<PromptFields, Prompt[]>();

/** A release's prompts, each as a template. */
export function promptsOf(release: PromptFields): Prompt[] {
  let prompts = asTemplates.get(release);
  if (!prompts) {
    prompts = Object.entries({ [MAIN_PROMPT]: release.prompt, ...release.prompts }).flatMap(([name, text]) =>
      text ? { name, template: release.templated ? text : text.replace(VARIABLE, '$1$1\\$2') } : [],
    );
    asTemplates.set(release, prompts);
  }
  return prompts;
}

export function templateOf(release: PromptFields, name: string): string | undefined {
  return promptsOf(release).find((prompt) => prompt.name === name)?.template;
}

/** The reverse of `promptsOf`. Prompts with no variables are held as plain text, so that one text gives one release id. */
export function promptFields(prompts: Prompt[]): PromptFields {
  const templated = prompts.some(({ template }) => parse(template).variables.length > 0);
  const { [MAIN_PROMPT]: prompt, ...named } = Object.fromEntries(
    prompts.map(({ name, template }) => [name, templated ? template : (fillTemplate(template) ?? '')]),
  );
  return { prompt, ...(Object.keys(named).length > 0 && { prompts: named }), ...(templated && { templated }) };
}

/** The prompts of some releases, newest first. One that has been renamed is known by its newest name alone. */
export function distinctPrompts(releases: Prompt[][]): Prompt[] {
  const seen = new Set<string>();
  return releases.flatMap((prompts) => {
    const fresh = prompts.filter(({ template }) => !seen.has(template));
    for (const { template } of fresh) seen.add(template);
    return fresh;
  });
}

/** How a prompt is named to people. */
export function promptTitle(name: string): string {
  return name === MAIN_PROMPT ? 'prompt' : `prompt ${name}`;
}

/** A message, read as a filled-in copy of a template. */
export interface RecognisedPrompt extends Prompt {
  vars: Vars;
}

/**
 * Which of the known prompts a text is. Where several fit, the one that explains most of the text wins, since a
 * variable at the end of one can swallow what a later version added. Undefined if none fits, or it is ambiguous.
 */
export function recognisePrompt(text: string, known: Prompt[]): RecognisedPrompt | undefined {
  let best: { prompt: Prompt; vars: Vars | 'ambiguous'; length: number } | undefined;
  // A prompt's file is read with its line ends levelled, and the app may read the same file as it is.
  const levelled = text.includes('\r') ? text.replace(/\r\n?/g, '\n') : undefined;
  for (const prompt of known) {
    const template = parse(prompt.template);
    const vars = valuesIn(text, template) ?? (levelled && valuesIn(levelled, template));
    if (!vars) continue;
    const length = template.pieces.reduce((sum, piece) => sum + piece.length, 0);
    if (!best || length > best.length) best = { prompt, vars, length };
    // Two versions of a prompt may differ only in a variable's name. The first that is known stands.
    else if (length === best.length && prompt.name !== best.prompt.name) best.vars = 'ambiguous';
  }
  return best && best.vars !== 'ambiguous' ? { ...best.prompt, vars: best.vars } : undefined;
}

/** Finds each piece of text in turn, so it never backtracks. Space around the whole message makes no difference. */
function valuesIn(text: string, { pieces, variables }: Parsed): Vars | 'ambiguous' | undefined {
  const [first = '', last = ''] = [pieces[0], pieces.at(-1)];
  if (variables.length === 0) return text.trim() === first.trim() ? {} : undefined;
  const opened = first ? text.trimStart() : text;
  if (!opened.startsWith(first.trim())) return undefined;
  const body = last.trim() ? opened.trimEnd() : withTrailingSpace(opened, pieces.at(-2) ?? '');
  const [head, tail] = [first.trimStart(), last.trimEnd()];
  if (!body.startsWith(head) || !body.endsWith(tail) || body.length < head.length + tail.length) return undefined;

  const inner = body.slice(head.length, body.length - tail.length);
  const separators = pieces.slice(1, -1);
  const values: string[] = [];
  let from = 0;
  for (const separator of separators) {
    const at = inner.indexOf(separator, from);
    if (at < 0) return undefined;
    values.push(inner.slice(from, at));
    from = at + separator.length;
  }
  values.push(inner.slice(from));

  // A separator that also occurs in the value after it could have been taken there instead.
  if (separators.some((separator, at) => (separator + values[at + 1]).includes(separator, 1))) return 'ambiguous';
  const vars = Object.fromEntries(variables.map((name, at) => [name, values[at] ?? '']));
  return variables.every((name, at) => vars[name] === values[at]) ? vars : undefined;
}

/** An app that trims its message takes the space before an empty last value with it. */
function withTrailingSpace(text: string, piece: string): string {
  const words = piece.trimEnd();
  return words && text.endsWith(words) && !text.includes(piece) ? text + piece.slice(words.length) : text;
}

/** What a release makes of a recognised message. Undefined if it has no such prompt, or the values cannot fill it. */
export function rewritePrompt(
  release: PromptFields,
  text: string,
  { name, template, vars }: RecognisedPrompt,
): string | undefined {
  const own = templateOf(release, name);
  if (own === undefined) return undefined;
  if (own === template) return text;
  const filled = fillTemplate(own, vars);
  // Braces that are plain text in this release stand where the app put values, so it would go out unfilled.
  const unfilled = !release.templated && variablesOf(filled ?? '').some((variable) => Object.hasOwn(vars, variable));
  return unfilled ? undefined : filled;
}
