import { createParser } from 'eventsource-parser';
import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import type { RequestBody } from './apply.ts';
import {
  answerOf,
  type BridgedAnswer,
  type BridgedCall,
  callFields,
  callOf,
  errorOf,
  finishReasonOf,
  headFields,
  isAnswerItem,
  OutputItem,
  ResponseHead,
} from './bridge-reply.ts';
import type { StreamFilter } from './wire.ts';

const Event = z.object({
  type: z.string().optional(),
  output_index: z.number().nullish(),
  delta: z.unknown().optional(),
  item: z.unknown().optional(),
  response: z.unknown().optional(),
  error: z.unknown().optional(),
  code: z.unknown().optional(),
  message: z.unknown().optional(),
  param: z.unknown().optional(),
});
type Event = z.infer<typeof Event>;

/** Where an item's deltas go: to the text, nowhere, or to the tool call with this index. */
type Destination = 'text' | 'hidden' | number;

/**
 * Rewrites a Responses stream as a Chat Completions stream. It writes nothing before the answer begins, so that another
 * release can still answer if this one fails first.
 */
export class BridgeStream implements StreamFilter {
  readonly #withUsage: boolean;
  readonly #decoder = new TextDecoder();
  readonly #parser = createParser({ onEvent: ({ event, data }) => this.#read(event, data) });
  readonly #destinations = new Map<Event['output_index'], Destination>();
  /** What the app has been sent so far. */
  readonly #sent: Pick<BridgedAnswer, 'content' | 'refusal' | 'calls'> = { content: '', refusal: '', calls: [] };
  /** The JSON that opens every chunk. */
  #opening?: string;
  #head: ResponseHead = {};
  #output = '';
  #ended = false;

  /** `request` is the Chat Completions request. */
  constructor({ stream_options }: RequestBody) {
    this.#withUsage = (stream_options as RequestBody | null | undefined)?.include_usage === true;
  }

  push(bytes: Buffer): Buffer {
    return this.#feed(this.#decoder.decode(bytes, { stream: true }));
  }

  /** Some providers end without the blank line that closes the last event. */
  end(): Buffer {
    return this.#feed('\n\n');
  }

  #feed(text: string): Buffer {
    this.#output = '';
    this.#parser.feed(text);
    return Buffer.from(this.#output);
  }

  #read(name: string | undefined, data: string): void {
    const event = this.#ended ? undefined : Event.safeParse(parseJson(data)).data;
    if (!event) return;
    const { type = name ?? '', output_index, delta, response, error, code, message, param } = event;
    const text = typeof delta === 'string' ? delta : '';
    // Some servers give no index. Their deltas belong to the latest item, which is then stored under no index too.
    const destination = this.#destinations.get(output_index) ?? 'text';
    if (error != null || type === 'error') return this.#fail({ error: error ?? { code, message, param } });
    switch (type) {
      case 'response.created':
        this.#head = ResponseHead.safeParse(response).data ?? {};
        return;
      case 'response.output_item.added':
        return this.#open(event);
      case 'response.output_text.delta':
        return destination === 'hidden' ? undefined : this.#sendText('content', text);
      case 'response.refusal.delta':
        return destination === 'hidden' ? undefined : this.#sendText('refusal', text);
      case 'response.function_call_arguments.delta':
      case 'response.custom_tool_call_input.delta':
        return typeof destination === 'number' ? this.#extendCall(destination, text) : undefined;
      case 'response.completed':
      case 'response.incomplete':
        return this.#finish(response, type === 'response.incomplete');
      case 'response.failed':
        return this.#fail(response);
    }
  }

  #open({ output_index, item }: Event): void {
    const opened = OutputItem.safeParse(item).data;
    if (!opened) return;
    const call = callOf(opened);
    const isCommentary = opened.type === 'message' && !isAnswerItem(opened);
    this.#destinations.set(output_index, call ? this.#sent.calls.length : isCommentary ? 'hidden' : 'text');
    if (call) this.#startCall({ ...call, text: '' });
  }

  #sendText(field: 'content' | 'refusal', text: string): void {
    if (!text) return;
    this.#sent[field] += text;
    this.#sendDelta({ [field]: text });
  }

  #startCall(call: BridgedCall): void {
    const index = this.#sent.calls.push({ ...call }) - 1;
    this.#sendDelta({ tool_calls: [{ index, id: call.id, type: call.type, ...callFields(call) }] });
  }

  #extendCall(index: number, text: string): void {
    const call = this.#sent.calls[index];
    if (!call || !text) return;
    call.text += text;
    this.#sendDelta({ tool_calls: [{ index, ...callFields({ type: call.type, text }) }] });
  }

  /** The last event holds the whole response, so whatever the deltas left out is sent from that. */
  #finish(response: unknown, incomplete: boolean): void {
    const answer = answerOf(response);
    if (!answer) return this.#fail(response);
    const rest = (whole: string, sent: string): string => (whole.startsWith(sent) ? whole.slice(sent.length) : '');
    this.#head = answer.head;
    this.#sendText('content', rest(answer.content, this.#sent.content));
    this.#sendText('refusal', rest(answer.refusal, this.#sent.refusal));
    for (const [index, call] of answer.calls.entries()) {
      const sent = this.#sent.calls[index];
      if (sent) this.#extendCall(index, rest(call.text, sent.text));
      else this.#startCall(call);
    }
    const cutOff = answer.cutOff ?? (incomplete ? 'length' : undefined);
    this.#sendDelta({}, finishReasonOf({ cutOff, calls: this.#sent.calls }), answer.moderation);
    if (this.#withUsage && answer.usage) this.#sendChunk({ choices: [], usage: answer.usage });
    this.#output += 'data: [DONE]\n\n';
    this.#ended = true;
  }

  #fail(body: unknown): void {
    this.#output += `data: ${JSON.stringify({ error: errorOf(body) })}\n\n`;
    this.#ended = true;
  }

  #sendDelta(fields: RequestBody, finish_reason: string | null = null, moderation?: unknown): void {
    const delta = this.#opening === undefined ? { role: 'assistant', ...fields } : fields;
    const choices = [{ index: 0, delta, logprobs: null, finish_reason }];
    this.#sendChunk({ choices, usage: this.#withUsage ? null : undefined, moderation });
  }

  #sendChunk(fields: RequestBody): void {
    this.#opening ??= JSON.stringify(headFields(this.#head, 'chat.completion.chunk')).slice(0, -1);
    this.#output += `data: ${this.#opening},${JSON.stringify(fields).slice(1)}\n\n`;
  }
}
