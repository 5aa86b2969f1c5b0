import { z } from 'zod';
import { failFast, USUAL_MESSAGES } from './lists.ts';
import type { Message, ToolCall } from './message.ts';
import { type Reply, readCompletion } from './reply.ts';

// The Responses API, read as the Chat Completions that everything else works with.

/** Anything else is read as absent. `.catch` would do the same, and describe each fault first. */
const Text = z
  .unknown()
  .transform((value) => (typeof value === 'string' ? value : undefined))
  .optional();

const Part = z.looseObject({ type: z.string(), text: Text });
const Parts = failFast(z.array(Part));
const Content = z.union([z.string(), Parts]);

/** The provider's own tools give outputs of other shapes. */
const Output = z
  .unknown()
  .transform((value) => (typeof value === 'string' ? value : Parts.validate(value) ? Parts.parse(value) : null))
  .optional();

const Item = z.object({
  type: z.string().nullish(),
  id: z.string().nullish(),
  role: z.enum(['system', 'developer', 'user', 'assistant']).nullish(),
  content: Content.nullish(),
  call_id: z.string().nullish(),
  name: z.string().nullish(),
  arguments: Text,
  input: Text,
  output: Output,
});
type Item = z.infer<typeof Item>;
const Items = failFast(z.array(Item), USUAL_MESSAGES);

const Fields = z.record(z.string(), z.unknown());

/** A field that cannot be read counts as absent, since the provider may take it, and the others decide where it is sent. */
export const ResponsesRequest = z.looseObject({
  instructions: Text,
  input: z
    .union([z.string().transform((content): Item[] => [{ role: 'user', content }]), Items])
    .nullish()
    .transform((items): Item[] | null => items ?? [])
    .catch(null),
  previous_response_id: Text,
  conversation: z
    .union([z.string(), z.object({ id: z.string() }).transform(({ id }) => id)])
    .nullish()
    .catch(null),
  tools: failFast(z.array(Fields)).nullish().catch(null),
  text: z.object({ format: Fields.nullish(), verbosity: z.unknown().optional() }).nullish().catch(null),
  reasoning: Fields.nullish().catch(null),
});
export type ResponsesRequest = z.infer<typeof ResponsesRequest>;

const isReference = ({ type, role, id }: Item): boolean => type === 'item_reference' || (!type && !role && !!id);

/** The id of the earlier response, or of an item of one, that the provider must supply the history of. */
export function previousId({ previous_response_id, input }: ResponsesRequest): string | undefined {
  return previous_response_id ?? input?.findLast(isReference)?.id ?? undefined;
}

/** The messages that the request adds to whatever the provider holds. Undefined if its input cannot be read. */
export function requestMessages({ instructions, input }: ResponsesRequest): Message[] | undefined {
  if (!input) return undefined;
  let sent = input.findLastIndex(isReference) + 1;
  // A client may refer to a reply's text and spell out its calls, which are no new message.
  while (sent > 0 && callOf(input[sent] ?? {})) sent++;
  const system = input.slice(0, sent).filter(({ role }) => role === 'system' || role === 'developer');
  return messagesOf([
    ...(instructions ? [{ role: 'system' as const, content: instructions }] : []),
    ...system,
    ...input.slice(sent),
  ]);
}

export function chatParams({
  tools,
  tool_choice,
  text,
  reasoning,
  max_output_tokens,
  ...same
}: ResponsesRequest): Record<string, unknown> {
  // Chat Completions nests under its type what Responses writes beside it.
  const nested = ({ type, ...rest }: Record<string, unknown>): object => {
    const given = Object.entries(rest).filter(([, value]) => value !== null);
    return given.length > 0 ? { type, [String(type)]: Object.fromEntries(given) } : { type };
  };
  const choice = Fields.safeParse(tool_choice).data;
  return {
    ...same,
    tools: tools?.map(nested),
    tool_choice: choice ? nested(choice) : tool_choice,
    response_format: text?.format && nested(text.format),
    verbosity: text?.verbosity,
    reasoning_effort: reasoning?.effort,
    max_completion_tokens: max_output_tokens,
  };
}

function messagesOf(items: Item[]): Message[] {
  const messages: Message[] = [];
  for (const item of items) {
    const call = callOf(item);
    const last = messages.at(-1);
    if (call && last?.role === 'assistant') (last.tool_calls ??= []).push(call);
    else if (call) messages.push({ role: 'assistant', content: null, tool_calls: [call] });
    else if (item.role) messages.push({ role: item.role, content: contentOf(item.content) });
    else if (item.type === 'function_call_output' || item.type === 'custom_tool_call_output') {
      messages.push({ role: 'tool', tool_call_id: item.call_id ?? '', content: contentOf(item.output) });
    }
  }
  return messages;
}

function callOf({ type, call_id, name, arguments: args, input }: Item): ToolCall | undefined {
  const id = call_id ?? '';
  if (type === 'function_call') return { id, type: 'function', function: { name: name ?? '', arguments: args ?? '' } };
  return type === 'custom_tool_call' ? { id, type: 'custom', custom: { name, input } } : undefined;
}

function contentOf(content: Item['content']): Message['content'] {
  if (!Array.isArray(content)) return content;
  const parts = content.map((part) => (part.type.endsWith('_text') ? { type: 'text', text: part.text } : part));
  const [only] = parts;
  return parts.length === 1 && only?.type === 'text' ? only.text : parts;
}

const Response = z.object({
  id: z.string().nullish(),
  status: z.enum(['completed', 'incomplete']).nullish(),
  error: z.null().optional(),
  model: z.string().nullish(),
  output: Items,
  usage: z.object({ input_tokens: z.number(), output_tokens: z.number() }).nullish().catch(null),
});

/** Undefined unless the body is a response that has ended without an error. */
export function readResponse(body: unknown): Reply | undefined {
  const { data } = Response.safeParse(body);
  if (!data) return undefined;
  const { id, status, model, output, usage } = data;
  const said = messagesOf(output);
  const parts = said.flatMap(({ content }) =>
    typeof content === 'string' ? { type: 'text', text: content } : (content ?? []),
  );
  const calls = said.flatMap(({ tool_calls }) => tool_calls ?? []);
  const reply = readCompletion({
    model,
    choices: [
      {
        message: { content: parts.length > 0 ? contentOf(parts) : null, tool_calls: calls },
        finish_reason: status === 'incomplete' ? 'length' : 'stop',
      },
    ],
    usage: usage && { prompt_tokens: usage.input_tokens, completion_tokens: usage.output_tokens },
  });
  // An image, or a call to one of the provider's own tools, is an answer with no text.
  const acted = output.some(({ type }) => type !== 'reasoning' && type !== 'message');
  const ids = [id, ...output.map((item) => item.id)].flatMap((one) => one || []);
  return reply && { ...reply, fault: reply.fault === 'empty' && acted ? undefined : reply.fault, ids };
}
