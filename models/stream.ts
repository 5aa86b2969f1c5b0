import { createParser } from 'eventsource-parser';
import { z } from 'zod';
import { parseJson } from './message.ts';
import { type Reply, readCompletion } from './reply.ts';

const MAX_EVENT_CHARS = 16 * 1024 * 1024;

const CallDelta = z.object({
  index: z.int().nullish(),
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.string().nullish() }).nullish(),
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
            tool_calls: z.array(CallDelta).nullish(),
          })
          .nullish(),
      }),
    )
    .nullish(),
});

interface OpenCall {
  index: number | null | undefined;
  id: string;
  function: { name: string; arguments: string };
}

/** Rebuilds the first choice of a Chat Completions stream from a copy of its bytes. */
export class StreamReader {
  #decoder = new TextDecoder();
  #parser = createParser({
    onEvent: ({ data }) => this.#read(data),
    onError: (error) => {
      this.#overflowed ||= error.type === 'max-buffer-size-exceeded';
    },
    maxBufferSize: MAX_EVENT_CHARS,
  });
  #content = '';
  #refusal = '';
  #calls: OpenCall[] = [];
  #finishReason?: string;
  #model?: string;
  #usage: unknown;
  #overflowed = false;
  /** Whether the provider itself sent an error event. */
  carriedError = false;

  push(bytes: Uint8Array): void {
    if (!this.#overflowed) this.#parser.feed(this.#decoder.decode(bytes, { stream: true }));
  }

  /** Undefined when the stream carried an error, or ended with no finish reason. */
  reply(): Reply | undefined {
    if (this.#overflowed || this.carriedError || !this.#finishReason) return undefined;
    const calls = this.#calls.map(({ id, function: called }) => ({ id, function: called }));
    const message = {
      content: this.#content || null,
      ...(this.#refusal && { refusal: this.#refusal }),
      ...(calls.length > 0 && { tool_calls: calls }),
    };
    const choices = [{ message, finish_reason: this.#finishReason }];
    return readCompletion({ model: this.#model, usage: this.#usage, choices });
  }

  #read(data: string): void {
    if (data === '[DONE]') return;
    const chunk = Chunk.safeParse(parseJson(data)).data;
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

  #extendCall({ index, id, function: part }: z.infer<typeof CallDelta>): void {
    // Some providers give every call the same index, or none: a new id starts a new call.
    let call = this.#calls.findLast((open) => open.index === index && (!id || !open.id || open.id === id));
    if (!call) {
      call = { index, id: '', function: { name: '', arguments: '' } };
      this.#calls.push(call);
    }
    call.id ||= id ?? '';
    call.function.name ||= part?.name ?? '';
    call.function.arguments += part?.arguments ?? '';
  }
}
