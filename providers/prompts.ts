import type { Prompt, Release } from './release.ts';

// Apps load this file through the route client, so it may import only types.

export type Vars = Record<string, string>;

/** The name of the prompt that a suite gives as `prompt`. No entry of `prompts` can have it. */
export const MAIN_PROMPT = '';

export type PromptFields = Pick<Release, 'prompt' | 'prompts' | 'templated'>;

export const LITERAL_BRACES = String.raw`For braces that are meant as text, write \{{ in place of {{.`;

/**
 * Matches a {{variable}}. An odd number of backslashes before it makes it plain text, and each pair stands for one
 * backslash.
 */
const VARIABLE = /(?<!\\)(\\*)(\{\{[ \t]*([\p{L}_][\p{L}\p{N}_.-]{0,63})[ \t]*\}\})/gu;

/** A template split at its variables. There is one more piece of text than there are variables. */
interface ParsedTemplate {
  pieces: string[];
  variables: string[];
}

const MAX_PARSED = 1000;
const parseCache = new Map<string, ParsedTemplate>();

function parse(template: string): ParsedTemplate {
  const known = parseCache.get(template);
  if (known) return known;
  const fresh: ParsedTemplate = { pieces: [], variables: [] };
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
  if (parseCache.size >= MAX_PARSED) parseCache.clear();
  parseCache.set(template, fresh);
  return fresh;
}

export function variablesOf(template: string): string[] {
  return [...new Set(parse(template).variables)];
}

export function missingVariables(template: string, vars: Vars = {}): string[] {
  return variablesOf(template).filter((name) => !Object.hasOwn(vars, name));
}

/** Returns undefined if a variable has no value. Values are inserted once, and never read as templates. */
export function fillTemplate(template: string, vars: Vars = {}): string | undefined {
  const { pieces, variables } = parse(template);
  if (variables.some((name) => !Object.hasOwn(vars, name))) return undefined;
  return variables.reduce((text, name, at) => text + vars[name] + pieces[at + 1], pieces[0] ?? '');
}

/** Says why a filled-in copy of this template could not be recognised, or returns undefined if it could. */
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

/** Lists the distinct prompts of releases that are given newest first. A renamed prompt keeps only its newest name. */
export function distinctPrompts(releases: Prompt[][]): Prompt[] {
  const seen = new Set<string>();
  return releases.flatMap((prompts) => {
    const fresh = prompts.filter(({ template }) => !seen.has(template));
    for (const { template } of fresh) seen.add(template);
    return fresh;
  });
}

/** Returns the name that people see for a prompt. */
export function promptTitle(name: string): string {
  return name === MAIN_PROMPT ? 'prompt' : `prompt ${name}`;
}

/** A message, read as a filled-in copy of a template. */
export interface RecognisedPrompt extends Prompt {
  vars: Vars;
}

/**
 * Finds the known prompt that a text was filled in from. If several fit, the one with the most literal text wins, since
 * a trailing variable in one can swallow what a later version added. Returns undefined if none fits, or it is
 * ambiguous.
 */
export function recognisePrompt(text: string, known: Prompt[]): RecognisedPrompt | undefined {
  let best: { prompt: Prompt; vars: Vars | 'ambiguous'; length: number } | undefined;
  // Prompt files are loaded with their line endings normalised, but the app may read the same file unchanged.
  const normalised = text.includes('\r') ? text.replace(/\r\n?/g, '\n') : undefined;
  for (const prompt of known) {
    const template = parse(prompt.template);
    const vars = extractValues(text, template) ?? (normalised && extractValues(normalised, template));
    if (!vars) continue;
    const length = template.pieces.reduce((sum, piece) => sum + piece.length, 0);
    if (!best || length > best.length) best = { prompt, vars, length };
    // A tie between versions of one prompt, which may differ only in a variable's name, goes to the first. Any other is
    // ambiguous.
    else if (length === best.length && prompt.name !== best.prompt.name) best.vars = 'ambiguous';
  }
  return best && best.vars !== 'ambiguous' ? { ...best.prompt, vars: best.vars } : undefined;
}

/**
 * Extracts the values by finding each piece of text in turn, so it never backtracks. Space around the whole text is
 * ignored.
 */
function extractValues(text: string, { pieces, variables }: ParsedTemplate): Vars | 'ambiguous' | undefined {
  const [first = '', last = ''] = [pieces[0], pieces.at(-1)];
  if (variables.length === 0) return text.trim() === first.trim() ? {} : undefined;
  const trimmed = first ? text.trimStart() : text;
  if (!trimmed.startsWith(first.trim())) return undefined;
  const body = last.trim() ? trimmed.trimEnd() : withTrailingSpace(trimmed, pieces.at(-2) ?? '');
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

  // If a separator also occurs in the value after it, the text could have been split there instead.
  if (separators.some((separator, at) => (separator + values[at + 1]).includes(separator, 1))) return 'ambiguous';
  const vars = Object.fromEntries(variables.map((name, at) => [name, values[at] ?? '']));
  return variables.every((name, at) => vars[name] === values[at]) ? vars : undefined;
}

/** Restores the space before an empty last value, which is lost when the app trims its message. */
function withTrailingSpace(text: string, piece: string): string {
  const words = piece.trimEnd();
  return words && text.endsWith(words) && !text.includes(piece) ? text + piece.slice(words.length) : text;
}

/**
 * Returns this release's version of a recognised message, or undefined if it has no such prompt or the values cannot
 * fill it.
 */
export function rewritePrompt(
  release: PromptFields,
  text: string,
  { name, template, vars }: RecognisedPrompt,
): string | undefined {
  const own = templateOf(release, name);
  if (own === undefined) return undefined;
  if (own === template) return text;
  const filled = fillTemplate(own, vars);
  // If this release holds as plain text a {{name}} that the app fills in, the message would be sent unfilled.
  const unfilled = !release.templated && variablesOf(filled ?? '').some((variable) => Object.hasOwn(vars, variable));
  return unfilled ? undefined : filled;
}
