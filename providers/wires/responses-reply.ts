import type { EventSourceMessage } from 'eventsource-parser';
import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import { textOf } from '../message.ts';
import type { Reply } from '../reply.ts';
import { policyBlockIn, readCompletion } from './chat-reply.ts';
import { finishOf } from './finish-reason.ts';
import { joinTextParts } from './reasoning.ts';
import {
  contentOf,
  Fields,
  isMessage,
  itemsToMessages,
  LenientText,
  type ResponsesItem,
  ResponsesItems,
} from './responses-items.ts';
import { StreamReader } from './stream.ts';

const Response = z.object({
  id: z.string().nullish(),
  status: z.enum(['completed', 'incomplete']).nullish(),
  incomplete_details: z.object({ reason: LenientText }).nullish().catch(null),
  error: z.null().optional(),
  model: z.string().nullish(),
  output: ResponsesItems,
  usage: Fields.nullish().catch(null),
});

/** The types of output item that are no answer by themselves. */
const SILENT_TYPES: unknown[] = ['message', 'reasoning', 'compaction', 'additional_tools', 'configuration_update'];

const isCommentary = ({ phase }: Pick<ResponsesItem, 'phase'>): boolean => phase === 'commentary';

/** Returns undefined unless the body is a response that has ended without an error, or with a policy block. */
export function readResponse(body: unknown): Reply | undefined {
  const { data } = Response.safeParse(body);
  if (!data) return policyBlockIn(body);
  const { id, model, output, usage } = data;
  const reply = readCompletion({
    model,
    choices: [{ message: messageOf(output), finish_reason: finishReasonOf(data) }],
    usage: usage && {
      prompt_tokens: usage.input_tokens,
      completion_tokens: usage.output_tokens,
      total_tokens: usage.total_tokens,
      prompt_tokens_details: usage.input_tokens_details,
    },
  });
  if (!reply) return undefined;

  // In a tool loop the model must get its reasoning back, together with the exact items that it came with.
  const { served, ...message } = reply.message;
  if (served || message.commentary || output.some(({ type }) => type === 'reasoning'))
    message.output_items = (body as { output: unknown }).output;
  // An image, or a call to one of the provider's own tools, is an answer with no text.
  const hasOtherOutput = output.some(({ type }) => !SILENT_TYPES.includes(type ?? 'message'));
  const ids = [id, ...output.map((item) => item.id)].flatMap((one) => one || []);
  return { ...reply, message, fault: reply.fault === 'empty' && hasOtherOutput ? undefined : reply.fault, ids };
}

/** Joins the output into one message. Commentary is what the model says while it works, and is not its answer. */
function messageOf(output: ResponsesItem[]): object {
  const messages = itemsToMessages(output.filter((item) => !(isMessage(item) && isCommentary(item))));
  const parts = messages.flatMap(({ content }) =>
    typeof content === 'string' ? { type: 'text', text: content } : (content ?? []),
  );
  const commentary = output
    .filter(isCommentary)
    .map(({ content }) => textOf({ role: 'assistant', content: contentOf(content) }))
    .filter(Boolean)
    .join('\n');
  const phase = messages.at(-1)?.phase;
  return {
    content: parts.length > 0 ? contentOf(joinTextParts(parts)) : null,
    tool_calls: messages.flatMap(({ tool_calls }) => tool_calls ?? []),
    ...(commentary && { commentary }),
    ...(phase !== undefined && { phase }),
  };
}

function finishReasonOf({ status, incomplete_details, output }: z.infer<typeof Response>): string {
  if (status !== 'incomplete' && output.findLast(isMessage)?.status !== 'incomplete') return 'stop';
  const finish = finishOf(incomplete_details?.reason || 'length');
  return finish === 'stop' ? 'unknown' : finish;
}

const ResponseEvent = z.object({
  type: z.string().optional(),
  error: z.unknown().optional(),
  response: z.unknown().optional(),
  item: z.object({ phase: LenientText }).nullish().catch(null),
});
const TEXT_DELTA = 'response.output_text.delta';
const TextDelta = z.object({ delta: z.string() });

/** The last event of a stream holds the whole response, so the deltas are parsed only if that never comes. */
export class ResponsesStream extends StreamReader {
  #response: unknown;
  readonly #deltas: string[] = [];
  #inCommentary = false;

  textSoFar(): string {
    const content = this.#deltas.map((data) => TextDelta.safeParse(parseJson(data)).data?.delta ?? '').join('');
    return textOf({ role: 'assistant', content });
  }

  protected read({ event, data }: EventSourceMessage): void {
    const read = event?.endsWith('.delta') ? undefined : ResponseEvent.safeParse(parseJson(data)).data;
    const { type = event, error, response, item } = read ?? {};
    if (type === 'response.output_item.added') this.#inCommentary = isCommentary(item ?? {});
    if (type === TEXT_DELTA && !this.#inCommentary) this.#deltas.push(data);
    // An error event may have its fields at the top, and a failed response has them within itself.
    if (error != null || type === 'error' || type === 'response.failed')
      this.readError(error ?? Fields.safeParse(response).data?.error ?? parseJson(data));
    if (type === 'response.completed' || type === 'response.incomplete') this.#response = response;
  }

  protected finish(): Reply | undefined {
    return readResponse(this.#response);
  }
}
