import type { Message } from './message.ts';

// It imports no code, so that an app can load it through the route client at no cost.

export type Api = 'chat' | 'responses';

type Body = Record<string, unknown>;

export interface ChatRequest extends Body {
  messages: Message[];
}

/** The parts of a release that shape a request. */
export interface Shaping {
  model: string;
  params: { drop: string[]; rename: Record<string, string>; set: Body };
  prompt?: string;
  tools: { name: string; description?: string; parameters?: Body }[];
}

/** Rules are written with the names of Chat Completions. These have another place in Responses. */
const IN_RESPONSES = new Map<string, [string, string?]>([
  ['max_tokens', ['max_output_tokens']],
  ['max_completion_tokens', ['max_output_tokens']],
  ['reasoning_effort', ['reasoning', 'effort']],
  ['verbosity', ['text', 'verbosity']],
]);

/**
 * The one place where a release is applied to a request, so that what was tested is what is served. Its prompt and its
 * tools go to a request that brings none.
 */
export function providerRequest<Request extends object>(
  release: Shaping,
  request: Request,
  api: Api = 'chat',
): Request & { model: string } {
  const { model, prompt, tools, params } = release;
  const body: Body = { ...request, model };
  if (tools.length > 0 && body.tools == null && body.functions == null) {
    // Responses takes a schema as strict unless it is told otherwise, and Chat Completions does not.
    body.tools = tools.map((tool) =>
      api === 'chat' ? { type: 'function', function: tool } : { type: 'function', strict: false, ...tool },
    );
  }
  if (prompt && !bringsInstructions(body)) {
    if (api === 'chat') body.messages = [{ role: 'system', content: prompt }, ...(body.messages as Message[])];
    else body.instructions = prompt;
  }

  const put = (name: string, value: unknown): void => {
    const [outer, inner] = (api === 'responses' && IN_RESPONSES.get(name)) || [name];
    if (inner === undefined) body[outer] = value;
    else if (value !== undefined || body[outer]) body[outer] = { ...(body[outer] as object), [inner]: value };
  };
  for (const name of params.drop) put(name, undefined);
  for (const [from, to] of Object.entries(params.rename)) {
    if (body[from] !== undefined) [body[to], body[from]] = [body[from], undefined];
  }
  for (const [name, value] of Object.entries(params.set)) put(name, value);
  return body as Request & { model: string };
}

export function bringsInstructions({ instructions, messages, input }: Body): boolean {
  const items = (messages ?? input) as ({ role?: string } | null)[];
  return (
    !!instructions ||
    (Array.isArray(items) && items.some((item) => item?.role === 'system' || item?.role === 'developer'))
  );
}
