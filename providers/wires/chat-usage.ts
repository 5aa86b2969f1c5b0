import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import type { ParamRules } from '../release.ts';
import type { RequestBody } from './apply.ts';
import type { StreamFilter } from './wire.ts';

// A Chat Completions stream has usage only on request. OpenAI then adds `"usage": null` to every chunk, and a last chunk
// with the totals and no choices, on which an app that reads `choices[0]` would throw.

const OPTIONS = 'stream_options';
const Options = z.looseObject({ include_usage: z.literal(false).nullish() }).nullish();
const UsageChunk = z.object({ usage: z.object({}), choices: z.tuple([]).nullish(), error: z.null().optional() });
/** Inside a string these quotes would be escaped, so this cannot match the text of an answer. */
const NULL_USAGE = /, ?"usage": ?null|"usage": ?null, ?/;

export function askForUsage(body: RequestBody, { drop, set }: ParamRules): RequestBody | undefined {
  if (body.stream !== true || drop.includes(OPTIONS) || OPTIONS in set) return undefined;
  const options = Options.safeParse(body[OPTIONS]);
  return options.success ? { ...body, [OPTIONS]: { ...options.data, include_usage: true } } : undefined;
}

/** Only this much of a stream's end is searched, since the usage comes last. */
const TAIL_CHARS = 4096;

export function hasUsage(stream: string): boolean {
  return /[,{] ?"prompt_tokens": ?[1-9]/.test(stream.slice(-TAIL_CHARS));
}

/**
 * Removes what `askForUsage` added to a stream. Usage on a chunk that also has a choice is kept, since it harms no app
 * and some providers always send it.
 */
export class UsageFilter implements StreamFilter {
  /** The current line, until its end arrives. Latin-1 preserves every byte, even half a character. */
  #partialLine = '';
  #droppedLast = false;

  push(bytes: Buffer): Buffer {
    const text = bytes.toString('latin1');
    const end = text.lastIndexOf('\n') + 1;
    const lines = end > 0 ? (this.#partialLine + text.slice(0, end)).split(/(?<=\n)/) : [];
    this.#partialLine = end > 0 ? text.slice(end) : this.#partialLine + text;
    return Buffer.from(lines.map((line) => this.#filterLine(line)).join(''), 'latin1');
  }

  end(): Buffer {
    return Buffer.from(this.#filterLine(this.#partialLine), 'latin1');
  }

  #filterLine(line: string): string {
    const closesDropped = this.#droppedLast && line.trim() === '';
    const filtered = line.startsWith('data:') ? line.replace(NULL_USAGE, '') : line;
    this.#droppedLast =
      filtered.startsWith('data:') &&
      filtered.includes('"usage"') &&
      UsageChunk.safeParse(parseJson(filtered.slice(5))).success;
    return closesDropped || this.#droppedLast ? '' : filtered;
  }
}
