import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { z } from 'zod';
import { failFast } from './lists.ts';
import { parseJson } from './message.ts';
import { MAX_CHOICES, MAX_TOOL_CALLS, type Reply, readCompletion } from './reply.ts';
import { readResponse } from './responses.ts';

const MAX_EVENT_CHARS = 16 * 1024 * 1024;
/** The parser checks an event's size only between feeds, and after a `\r` scans the rest of a feed for each line. */
const FEED_CHARS = 64 * 1024;

const CallDelta = z.object({
  index: z.int().nullish(),
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.string().nullish() }).nullish(),
  custom: z.object({ name: z.string().nullish(), input: z.string().nullish() }).nullish(),
});

const Chunk = z.object({
  error: z.unknown().optional(),
  model: z.string().nullish(),
  usage: z.unknown().optional(),
  choices: z
    .array(
      z.object({
        index: z.int().nullish(),
        finish_reason: z.string().nullish(),
        delta: z
          .object({
            content: z.string().nullish().catch(null),
            refusal: z.string().nullish(),
            tool_calls: failFast(z.array(CallDelta)).nullish(),
          })
          .nullish(),
      }),
    )
    .max(MAX_CHOICES)
    .nullish(),
});

interface OpenCall {
  index: number | null | undefined;
  id: string;
  custom: boolean;
  name: string;
  text: string;
}

/** Reads a reply from a copy of the bytes of its event stream. */
export abstract class StreamReader {
  /** Whether the provider itself sent an error event. */
  carriedError = false;
  #overflowed = false;
  readonly #decoder = new TextDecoder();
  readonly #parser = createParser({
    onEvent: (event) => this.read(event),
    onError: (error) => {
      this.#overflowed ||= error.type === 'max-buffer-size-exceeded';
    },
    maxBufferSize: MAX_EVENT_CHARS,
  });

  push(bytes: Uint8Array | string): this {
    const text = typeof bytes === 'string' ? bytes : this.#decoder.decode(bytes, { stream: true });
    for (let at = 0; at < text.length && !this.#overflowed; at += FEED_CHARS)
      this.#parser.feed(text.slice(at, at + FEED_CHARS));
    return this;
  }

  /** Undefined when the stream carried an error, or stopped short of its end. */
  reply(): Reply | undefined {
    // Some providers end without the blank line that closes the last event.
    this.push('\n\n');
    return this.#overflowed || this.carriedError ? undefined : this.finish();
  }

  protected abstract read(event: EventSourceMessage): void;
  protected abstract finish(): Reply | undefined;
}

const ResponseEvent = z.object({
  type: z.string().optional(),
  error: z.unknown().optional(),
  response: z.unknown().optional(),
});

/** The last event of a Responses stream holds the whole response, so the deltas need no parsing. */
export class ResponsesStream extends StreamReader {
  #response: unknown;

  protected read({ event, data }: EventSourceMessage): void {
    if (event?.endsWith('.delta')) return;
    const { type, error, response } = ResponseEvent.safeParse(parseJson(data)).data ?? {};
    this.carriedError ||= error != null || type === 'error' || type === 'response.failed';
    if (type === 'response.completed' || type === 'response.incomplete') this.#response = response;
  }

  protected finish(): Reply | undefined {
    return readResponse(this.#response);
  }
}

/** Rebuilds the first choice. */
export class ChatStream extends StreamReader {
  #content = '';
  #refusal = '';
  readonly #calls: OpenCall[] = [];
  #finishReason?: string;
  #model?: string;
  #usage: unknown;

  protected finish(): Reply | undefined {
    if (!this.#finishReason || this.#calls.length > MAX_TOOL_CALLS) return undefined;
    const calls = this.#calls.map(({ id, custom, name, text }) =>
      custom ? { id, type: 'custom', custom: { name, input: text } } : { id, function: { name, arguments: text } },
    );
    const message = {
      content: this.#content || null,
      ...(this.#refusal && { refusal: this.#refusal }),
      ...(calls.length > 0 && { tool_calls: calls }),
    };
    const choices = [{ message, finish_reason: this.#finishReason }];
    return readCompletion({ model: this.#model, usage: this.#usage, choices });
  }

  protected read({ data }: EventSourceMessage): void {
    // Some providers never give a finish reason.
    if (data === '[DONE]') this.#finishReason ??= 'stop';
    const chunk = data === '[DONE]' ? undefined : Chunk.safeParse(parseJson(data)).data;
    if (!chunk) return;
    this.carriedError ||= chunk.error != null;
    this.#model = chunk.model || this.#model;
    this.#usage = chunk.usage ?? this.#usage;
    const choice = chunk.choices?.find(({ index }) => !index);
    this.#finishReason = choice?.finish_reason || this.#finishReason;
    this.#content += choice?.delta?.content ?? '';
    this.#refusal += choice?.delta?.refusal ?? '';
    for (const delta of choice?.delta?.tool_calls ?? []) this.#extendCall(delta);
  }

  #extendCall({ index, id, function: part, custom }: z.infer<typeof CallDelta>): void {
    if (this.#calls.length > MAX_TOOL_CALLS) return;
    // Some providers give every call the same index, or none: a new id starts a new call.
    let call = this.#calls.findLast((open) => open.index === index && (!id || !open.id || open.id === id));
    if (!call) {
      call = { index, id: '', custom: false, name: '', text: '' };
      this.#calls.push(call);
    }
    call.id ||= id ?? '';
    call.custom ||= custom != null;
    call.name ||= part?.name ?? custom?.name ?? '';
    call.text += part?.arguments ?? custom?.input ?? '';
  }
}
