import type { EventSourceMessage } from 'eventsource-parser';
import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import type { Reply } from '../reply.ts';
import { readCompletion } from './chat-reply.ts';
import { contentOf, itemsToMessages, ResponsesItems } from './responses-items.ts';
import { StreamReader } from './stream.ts';

const Response = z.object({
  id: z.string().nullish(),
  status: z.enum(['completed', 'incomplete']).nullish(),
  incomplete_details: z.object({ reason: z.unknown().optional() }).nullish().catch(null),
  error: z.null().optional(),
  model: z.string().nullish(),
  output: ResponsesItems,
  usage: z.object({ input_tokens: z.number(), output_tokens: z.number() }).nullish().catch(null),
});

/** Returns undefined unless the body is a response that has ended without an error. */
export function readResponse(body: unknown): Reply | undefined {
  const { data } = Response.safeParse(body);
  if (!data) return undefined;
  const { id, status, incomplete_details, model, output, usage } = data;
  const messages = itemsToMessages(output);
  const parts = messages.flatMap(({ content }) =>
    typeof content === 'string' ? { type: 'text', text: content } : (content ?? []),
  );
  const phase = messages.at(-1)?.phase;
  const message = {
    content: parts.length > 0 ? contentOf(parts) : null,
    tool_calls: messages.flatMap(({ tool_calls }) => tool_calls ?? []),
    ...(phase !== undefined && { phase }),
    // In a tool loop the model must get its reasoning back, together with the exact items that it came with.
    ...(output.some(({ type }) => type === 'reasoning') && { output_items: (body as { output: unknown }).output }),
  };
  const cutOffReason = incomplete_details?.reason === 'content_filter' ? 'content_filter' : 'length';
  const reply = readCompletion({
    model,
    choices: [{ message, finish_reason: status === 'incomplete' ? cutOffReason : 'stop' }],
    usage: usage && { prompt_tokens: usage.input_tokens, completion_tokens: usage.output_tokens },
  });
  // An image, or a call to one of the provider's own tools, is an answer with no text.
  const hasOtherOutput = output.some(({ type }) => type !== 'reasoning' && type !== 'message');
  const ids = [id, ...output.map((item) => item.id)].flatMap((one) => one || []);
  return reply && { ...reply, fault: reply.fault === 'empty' && hasOtherOutput ? undefined : reply.fault, ids };
}

const ResponseEvent = z.object({
  type: z.string().optional(),
  error: z.unknown().optional(),
  response: z.unknown().optional(),
});
const TEXT_DELTA = 'response.output_text.delta';
const TextDelta = z.object({ delta: z.string() });

/** The last event of a stream holds the whole response, so the deltas are parsed only if that never comes. */
export class ResponsesStream extends StreamReader {
  #response: unknown;
  readonly #deltas: string[] = [];

  textSoFar(): string {
    return this.#deltas.map((data) => TextDelta.safeParse(parseJson(data)).data?.delta ?? '').join('');
  }

  protected read({ event, data }: EventSourceMessage): void {
    const read = event?.endsWith('.delta') ? undefined : ResponseEvent.safeParse(parseJson(data)).data;
    const { type = event, error, response } = read ?? {};
    if (type === TEXT_DELTA) this.#deltas.push(data);
    this.carriedError ||= error != null || type === 'error' || type === 'response.failed';
    if (type === 'response.completed' || type === 'response.incomplete') this.#response = response;
  }

  protected finish(): Reply | undefined {
    return readResponse(this.#response);
  }
}
