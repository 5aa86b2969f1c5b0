import {
  fillTemplate,
  MAIN_PROMPT,
  type PromptFields,
  recognisePrompt,
  rewritePrompt,
  templateOf,
  type Vars,
} from '../prompts.ts';
import type { ParamRules, Prompt, RequestTemplate, ToolDefinition } from '../release.ts';
import type { ModelApi } from './apis.ts';

// Applies a release to a request on any API. Apps load this file through the route client, so it must load no library.

/** A request in one API's own form. */
export type RequestBody = Record<string, unknown>;

export interface ApplyOptions {
  /** The prompts that the request's own instructions may be a filled-in copy of. */
  known?: Prompt[];
  /** The prompt to add, and its values. If neither is given, a request with no instructions gets the main prompt. */
  prompt?: string;
  vars?: Vars;
  /** Which of the release's tools to add to a request that has none. By default, all of them. */
  tools?: string[];
  /** The provider still holds the instructions of an earlier request. */
  instructed?: boolean;
}

interface RequestLayout {
  /** The field that holds the history. */
  history: string;
  /** The field that holds instructions apart from the history, if there is one. */
  instructions?: string;
  tool(definition: ToolDefinition): object;
  /** Parameter rules use the names of Chat Completions. This gives the path of each one that differs on this API. */
  paramPaths: Map<string, [string, string?]>;
}

const LAYOUTS: Record<ModelApi, RequestLayout> = {
  messages: { history: 'messages', instructions: 'system', tool: (tool) => tool, paramPaths: new Map() },
  chat: { history: 'messages', tool: (tool) => ({ type: 'function', function: tool }), paramPaths: new Map() },
  responses: {
    history: 'input',
    instructions: 'instructions',
    // Responses takes a schema as strict unless it is told otherwise, and Chat Completions does not.
    tool: (tool) => ({ type: 'function', strict: false, ...tool }),
    paramPaths: new Map([
      ['max_tokens', ['max_output_tokens']],
      ['max_completion_tokens', ['max_output_tokens']],
      ['reasoning_effort', ['reasoning', 'effort']],
      ['verbosity', ['text', 'verbosity']],
    ]),
  },
};

/** The one place where a release is applied to a request, so that what was tested is what is served. */
export function applyRelease<Request extends object>(
  release: RequestTemplate,
  request: Request,
  api: ModelApi = 'chat',
  options: ApplyOptions = {},
): Request & { model: string } {
  const layout = LAYOUTS[api];
  const body: RequestBody = { ...request, model: release.model };
  const tools = release.tools.filter(({ name }) => options.tools?.includes(name) ?? true);
  if (tools.length > 0 && !hasOwnTools(body)) body.tools = tools.map((tool) => layout.tool(tool));
  if (options.known?.length) rewriteInstructions(body, layout, release, options.known);
  addPrompt(body, layout, release, options);
  applyRules(body, layout, release.params);
  return body as Request & { model: string };
}

export function hasOwnTools({ tools, functions }: RequestBody): boolean {
  return tools != null || functions != null;
}

type Item = { role?: unknown; content?: unknown } | null;

const isInstructionItem = (item: Item): boolean => item?.role === 'system' || item?.role === 'developer';

export function holdsInstructions(history: unknown): boolean {
  return Array.isArray(history) && (history as Item[]).some(isInstructionItem);
}

function rewriteInstructions(body: RequestBody, layout: RequestLayout, release: PromptFields, known: Prompt[]): void {
  const rewritten = (text: unknown): unknown => {
    const recognised = typeof text === 'string' && recognisePrompt(text, known);
    return (recognised && rewritePrompt(release, text, recognised)) || text;
  };
  const inContent = (content: unknown): unknown =>
    Array.isArray(content)
      ? (content as ({ text?: unknown } | null)[]).map((part) => part && { ...part, text: rewritten(part.text) })
      : rewritten(content);

  const history = body[layout.history];
  if (layout.instructions && body[layout.instructions])
    body[layout.instructions] = rewritten(body[layout.instructions]);
  if (holdsInstructions(history))
    body[layout.history] = (history as Item[]).map((item) =>
      isInstructionItem(item) ? { ...item, content: inContent(item?.content) } : item,
    );
}

/** A template that the values cannot fill is left out. */
function addPrompt(body: RequestBody, layout: RequestLayout, release: PromptFields, options: ApplyOptions): void {
  const { prompt, vars, instructed } = options;
  const template = templateOf(release, prompt ?? MAIN_PROMPT);
  const text = template && fillTemplate(template, vars);
  if (!text) return;
  const [history, existing] = [body[layout.history], layout.instructions && (body[layout.instructions] as string)];
  const explicit = prompt !== undefined || vars !== undefined;
  if (!explicit && (instructed || existing || holdsInstructions(history))) return;
  if (layout.instructions) body[layout.instructions] = existing ? `${text}\n\n${existing}` : text;
  else body[layout.history] = [{ role: 'system', content: text }, ...(history as Item[])];
}

function applyRules(body: RequestBody, { paramPaths }: RequestLayout, { drop, rename, set }: ParamRules): void {
  const put = (name: string, value: unknown): void => {
    const [outer, inner] = paramPaths.get(name) ?? [name];
    if (inner === undefined) body[outer] = value;
    else if (value !== undefined || body[outer]) body[outer] = { ...(body[outer] as object), [inner]: value };
  };
  for (const name of drop) put(name, undefined);
  for (const [from, to] of Object.entries(rename)) {
    if (body[from] !== undefined) [body[to], body[from]] = [body[from], undefined];
  }
  for (const [name, value] of Object.entries(set)) put(name, value);
}
