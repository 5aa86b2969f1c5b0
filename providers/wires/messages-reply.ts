import type { StopReason } from '@anthropic-ai/sdk/resources/messages';
import type { EventSourceMessage } from 'eventsource-parser';
import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import { MAX_TOOL_CALLS, type Reply } from '../reply.ts';
import { readCompletion } from './chat-reply.ts';
import { answerOf, type Block, Blocks, isHostedBlock } from './messages-blocks.ts';
import { StreamReader } from './stream.ts';

/** Each stop reason as a finish reason of Chat Completions. The type checker asks for any that the SDK adds. */
const FINISH_REASONS = new Map<unknown, string>(
  Object.entries({
    end_turn: 'stop',
    stop_sequence: 'stop',
    tool_use: 'tool_calls',
    refusal: 'content_filter',
    max_tokens: 'length',
    model_context_window_exceeded: 'length',
    // Neither of these leaves a finished answer.
    pause_turn: 'unfinished',
    schema_enforcement_failed: 'unfinished',
  } satisfies Record<StopReason, string>),
);

const Count = z.int().min(0);

const Answer = z.object({
  model: z.string().nullish(),
  content: Blocks,
  stop_reason: z.string().nullish(),
  usage: z
    .object({
      input_tokens: Count,
      output_tokens: Count,
      cache_read_input_tokens: Count.nullish(),
      cache_creation_input_tokens: Count.nullish(),
    })
    // `input_tokens` leaves out the tokens that were read from the cache or written to it.
    .transform(
      ({ input_tokens, output_tokens, cache_read_input_tokens: read, cache_creation_input_tokens: written }) => ({
        prompt_tokens: input_tokens + (read ?? 0) + (written ?? 0),
        completion_tokens: output_tokens,
        prompt_tokens_details: { cached_tokens: read, cache_write_tokens: written },
      }),
    )
    .nullish()
    .catch(null),
});

export function readMessage(body: unknown): Reply | undefined {
  const { data } = Answer.safeParse(body);
  if (!data) return undefined;
  const { model, content, stop_reason, usage } = data;
  const message = answerOf(content);
  if ((message.tool_calls?.length ?? 0) > MAX_TOOL_CALLS) return undefined;
  const finish_reason = FINISH_REASONS.get(stop_reason) ?? 'unfinished';
  const reply = readCompletion({ model, usage, choices: [{ message, finish_reason }] });
  // A call to one of the provider's own tools is an answer with no text.
  return reply?.fault === 'empty' && content.some(isHostedBlock) ? { ...reply, fault: undefined } : reply;
}

const Fields = z.record(z.string(), z.unknown());

const StreamEvent = z.object({
  type: z.string().optional(),
  index: z.int().optional(),
  message: z.looseObject({ content: Blocks.catch([]), usage: Fields.nullish() }).optional(),
  content_block: z.looseObject({ type: z.string() }).optional(),
  delta: Fields.optional(),
  usage: Fields.nullish(),
  error: z.unknown().optional(),
});

/** The fields of a block that arrive in pieces. */
const JOINED_FIELDS = ['text', 'thinking', 'signature', 'partial_json'];

/** No event holds the whole message, so it is rebuilt block by block. */
export class MessagesStream extends StreamReader {
  readonly #blocks = new Map<number | undefined, Block>();
  #message: Record<string, unknown> = {};
  readonly #usage: Record<string, unknown> = {};
  #stopped = false;

  textSoFar(): string {
    return (answerOf([...this.#blocks.values()]).content as string | null) ?? '';
  }

  protected read({ event, data }: EventSourceMessage): void {
    const parsed = StreamEvent.safeParse(parseJson(data)).data;
    const { type = event, index, message, content_block, delta, usage, error } = parsed ?? {};
    if (type === 'error' || error != null) this.readError(error);
    this.#stopped ||= type === 'message_stop';
    if (type === 'message_start' && message) {
      this.#message = message;
      for (const [at, block] of message.content.entries()) this.#blocks.set(at, block);
    } else if (type === 'message_delta') this.#message.stop_reason = delta?.stop_reason ?? this.#message.stop_reason;
    else if (type === 'content_block_start' && content_block) this.#blocks.set(index, content_block);
    else if (type === 'content_block_delta' && delta) this.#extendBlock(index, delta);
    // The counts are running totals, and one that is null has not changed.
    for (const [name, count] of Object.entries(usage ?? message?.usage ?? {}))
      if (count != null) this.#usage[name] = count;
  }

  protected finish(): Reply | undefined {
    if (!this.#stopped) return undefined;
    const content = [...this.#blocks.values()].map(({ partial_json: json, ...block }) =>
      json ? { ...block, input: parseJson(json as string) ?? json } : block,
    );
    return readMessage({ ...this.#message, content, usage: this.#usage });
  }

  #extendBlock(index: number | undefined, delta: Record<string, unknown>): void {
    const block = this.#blocks.get(index);
    if (!block) return;
    for (const field of JOINED_FIELDS)
      if (typeof delta[field] === 'string') block[field] = `${(block[field] as string | null) ?? ''}${delta[field]}`;
    if (delta.citation === undefined) return;
    if (Array.isArray(block.citations)) block.citations.push(delta.citation);
    else block.citations = [delta.citation];
  }
}
