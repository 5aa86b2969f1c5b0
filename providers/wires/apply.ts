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
import { MESSAGES_PARAMS, messagesTool } from './messages-params.ts';
import { type ParamSetter, setterAt } from './param-setter.ts';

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
  /** Parameter rules use the names of Chat Completions. These set the ones that differ on this API. */
  params: Map<string, ParamSetter>;
  /** The names of a parameter that the API requires. No rule drops or renames it. */
  required?: string[];
}

const LAYOUTS: Record<ModelApi, RequestLayout> = {
  chat: { history: 'messages', tool: (tool) => ({ type: 'function', function: tool }), params: new Map() },
  responses: {
    history: 'input',
    instructions: 'instructions',
    // Responses takes a schema as strict unless it is told otherwise, and Chat Completions does not.
    tool: (tool) => ({ type: 'function', strict: false, ...tool }),
    params: new Map([
      ['max_tokens', setterAt('max_output_tokens')],
      ['max_completion_tokens', setterAt('max_output_tokens')],
      ['reasoning_effort', setterAt('reasoning', 'effort')],
      ['response_format', setterAt('text', 'format', flatFormat)],
      ['verbosity', setterAt('text', 'verbosity')],
    ]),
  },
  messages: {
    history: 'messages',
    instructions: 'system',
    tool: messagesTool,
    params: MESSAGES_PARAMS,
    required: ['max_tokens', 'max_completion_tokens'],
  },
};

function flatFormat(format: unknown): object {
  const { json_schema, ...fields } = format as { json_schema?: object };
  return { ...fields, ...json_schema };
}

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

type Item = { type?: unknown; role?: unknown; content?: unknown } | null;

/** On Responses, an item that adds tools has the developer's role too. */
const isInstructionItem = (item: Item): boolean =>
  (item?.role === 'system' || item?.role === 'developer') && item.type !== 'additional_tools';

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
    body[layout.instructions] = inContent(body[layout.instructions]);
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
  const history = body[layout.history];
  const existing = layout.instructions && (body[layout.instructions] as string | object[] | null | undefined);
  const explicit = prompt !== undefined || vars !== undefined;
  if (!explicit && (instructed || existing?.length || holdsInstructions(history))) return;
  if (!layout.instructions) body[layout.history] = [{ role: 'system', content: text }, ...(history as Item[])];
  else if (Array.isArray(existing)) body[layout.instructions] = [{ type: 'text', text }, ...existing];
  else body[layout.instructions] = existing ? `${text}\n\n${existing}` : text;
}

function applyRules(body: RequestBody, { params, required }: RequestLayout, { drop, rename, set }: ParamRules): void {
  const put = (name: string, value: unknown): void => (params.get(name) ?? setterAt(name))(body, value);
  for (const name of drop) if (!required?.includes(name)) put(name, undefined);
  for (const [from, to] of Object.entries(rename)) {
    if (body[from] !== undefined && !required?.includes(from)) [body[to], body[from]] = [body[from], undefined];
  }
  for (const [name, value] of Object.entries(set)) put(name, value);
}
