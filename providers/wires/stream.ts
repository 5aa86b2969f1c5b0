import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { type Reply, replyOf } from '../reply.ts';
import { isPolicyError } from './finish-reason.ts';

const MAX_EVENT_CHARS = 16 * 1024 * 1024;
/**
 * Text is fed to the parser in slices. It checks an event's size only between feeds, and after a `\r` it rescans the
 * rest of the feed for each line.
 */
const FEED_CHARS = 64 * 1024;

/** Reads a reply from a copy of the bytes of its event stream. */
export abstract class StreamReader {
  /** Whether the provider itself sent an error event. A policy block does not count: it is a reply. */
  carriedError = false;
  /** Whether the provider sent an error event for a policy block. */
  blocked = false;
  /** Whether a complete event has arrived. A comment, such as a keep-alive, does not count. */
  hasEvent = false;
  #overflowed = false;
  readonly #decoder = new TextDecoder();
  readonly #parser = createParser({
    onEvent: (event) => {
      this.hasEvent = true;
      this.read(event);
    },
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

  /** Returns undefined when the stream carried an error, or stopped early. */
  reply(): Reply | undefined {
    // Some providers end without the blank line that closes the last event.
    this.push('\n\n');
    if (this.blocked) return replyOf({ role: 'assistant', content: this.textSoFar() || null }, 'content_filter');
    return this.#overflowed || this.carriedError ? undefined : this.finish();
  }

  /** Returns the text received so far, for a stream that stopped early. */
  abstract textSoFar(): string;

  protected readError(error: unknown): void {
    if (isPolicyError(error)) this.blocked = true;
    else this.carriedError = true;
  }

  protected abstract read(event: EventSourceMessage): void;
  protected abstract finish(): Reply | undefined;
}
