import type { EventSourceMessage } from 'eventsource-parser';
import { z } from 'zod';
import { failFast } from '../../util/fail-fast.ts';
import { parseJson } from '../../util/json.ts';
import { argumentsText, Part } from '../message.ts';
import { MAX_CHOICES, MAX_TOOL_CALLS, type Reply } from '../reply.ts';
import { readCompletion } from './chat-reply.ts';
import { joinTextParts, splitReasoning } from './reasoning.ts';
import { StreamReader } from './stream.ts';

const CallDelta = z.object({
  index: z.int().nullish(),
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).nullish(),
  custom: z.object({ name: z.string().nullish(), input: z.string().nullish() }).nullish(),
  extra_content: z.unknown().optional(),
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
            content: z
              .union([z.string(), failFast(z.array(Part))])
              .nullish()
              .catch(null),
            refusal: z.string().nullish(),
            reasoning_content: z.string().nullish().catch(null),
            reasoning: z.string().nullish().catch(null),
            tool_calls: failFast(z.array(CallDelta)).nullish(),
          })
          .nullish(),
      }),
    )
    .max(MAX_CHOICES)
    .nullish(),
});

interface PartialToolCall {
  index: number | null | undefined;
  id: string;
  custom: boolean;
  name: string;
  text: string;
  /** Gemini's signature of the reasoning behind the call. */
  extra?: unknown;
}

const textParts = (text: string): Part[] => (text ? [{ type: 'text', text }] : []);

/** Rebuilds the first choice. */
export class ChatStream extends StreamReader {
  /** The content up to the last delta that was a list, which Mistral sends while it reasons. */
  readonly #parts: Part[] = [];
  /** The content since then. */
  #text = '';
  #refusal = '';
  #reasoningContent = '';
  #reasoning = '';
  readonly #calls: PartialToolCall[] = [];
  #finishReason?: string;
  #model?: string;
  #usage: unknown;

  textSoFar(): string {
    const { answer } = splitReasoning(this.#content);
    return Array.isArray(answer) ? answer.map(({ text }) => text ?? '').join('') : (answer ?? '');
  }

  get #content(): string | Part[] | null {
    return this.#parts.length > 0 ? joinTextParts([...this.#parts, ...textParts(this.#text)]) : this.#text || null;
  }

  protected finish(): Reply | undefined {
    if (!this.#finishReason || this.#calls.length > MAX_TOOL_CALLS) return undefined;
    const calls = this.#calls.map(({ id, custom, name, text, extra }) => ({
      id,
      ...(custom ? { type: 'custom', custom: { name, input: text } } : { function: { name, arguments: text } }),
      ...(extra !== undefined && { extra_content: extra }),
    }));
    const message = {
      content: this.#content,
      ...(this.#refusal && { refusal: this.#refusal }),
      ...(this.#reasoningContent && { reasoning_content: this.#reasoningContent }),
      ...(this.#reasoning && { reasoning: this.#reasoning }),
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
    if (chunk.error != null) this.readError(chunk.error);
    this.#model = chunk.model || this.#model;
    this.#usage = chunk.usage ?? this.#usage;
    const choice = chunk.choices?.find(({ index }) => !index);
    this.#finishReason = choice?.finish_reason || this.#finishReason;
    this.#extendContent(choice?.delta?.content ?? '');
    this.#refusal += choice?.delta?.refusal ?? '';
    this.#reasoningContent += choice?.delta?.reasoning_content ?? '';
    this.#reasoning += choice?.delta?.reasoning ?? '';
    for (const delta of choice?.delta?.tool_calls ?? []) this.#extendCall(delta);
  }

  #extendContent(content: string | Part[]): void {
    if (typeof content === 'string') this.#text += content;
    else {
      for (const part of [...textParts(this.#text), ...content]) this.#parts.push(part);
      this.#text = '';
    }
  }

  #extendCall({ index, id, function: part, custom, extra_content }: z.infer<typeof CallDelta>): void {
    if (this.#calls.length > MAX_TOOL_CALLS) return;
    // Some providers give every call the same index, or none: a new id starts a new call.
    let call = this.#calls.findLast((open) => open.index === index && (!id || !open.id || open.id === id));
    if (!call) {
      call = { index, id: '', custom: false, name: '', text: '' };
      this.#calls.push(call);
    }
    call.extra ??= extra_content;
    call.id ||= id ?? '';
    call.custom ||= custom != null;
    call.name ||= part?.name ?? custom?.name ?? '';
    call.text += argumentsText(part?.arguments) ?? custom?.input ?? '';
  }
}
