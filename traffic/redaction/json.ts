import { parseJson } from '../../util/json.ts';
import { PLACEHOLDER } from './kinds.ts';

/** Objects and arrays nested deeper than this are replaced unread. Nesting inside strings counts too. */
const MAX_REDACTED_DEPTH = 64;

/** A value's place in the text. Editing by place leaves spacing and long integers as they were written. */
export interface JsonNode {
  start: number;
  end: number;
  type: 'object' | 'array' | 'string' | 'literal' | 'too_deep';
  /** An object's keys and values take turns. */
  items?: JsonNode[];
}

const r = String.raw;
const quoted = (quote: string): string => r`${quote}[^${quote}\\\n]*(?:\\.[^${quote}\\\n]*)*`;
const LITERAL = r`(?:-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|[Tt]rue|[Ff]alse|null|None)(?=\s*(?:[,\]}]|$))`;
const OPENING = `(?!${PLACEHOLDER})[[{]`;
const TOKEN = new RegExp(r`${quoted('"')}"?|${quoted("'")}'?|${OPENING}|[\]}]|${LITERAL}`, 'y');
const START = new RegExp(r`[[{](?=\s*(?:["']|${OPENING}|${LITERAL}))`, 'g');
const WHOLE_STRING = new RegExp(r`^\s*${quoted('"')}"\s*$`);

/**
 * The next JSON in a text, as far as it goes. Lenient, since tools print Python's quotes and models get cut off,
 * and linear, since nothing is read twice.
 */
export function nextJson(text: string, from: number, depth: number): JsonNode | undefined {
  if (from === 0 && WHOLE_STRING.test(text)) {
    return {
      start: text.indexOf('"'),
      end: text.lastIndexOf('"') + 1,
      type: depth < MAX_REDACTED_DEPTH ? 'string' : 'too_deep',
    };
  }
  if (from === 0 && !text.includes('{') && !text.includes('[')) return undefined;
  START.lastIndex = from;
  const start = START.exec(text)?.index;
  return start === undefined ? undefined : read(text, start, MAX_REDACTED_DEPTH - depth);
}

function read(text: string, from: number, room: number): JsonNode | undefined {
  const top: JsonNode[] = [];
  const open: JsonNode[] = [];
  let end = from;
  do {
    let start = end;
    while (start < text.length && ' ,:\n\t\r'.includes(text.charAt(start))) start++;
    TOKEN.lastIndex = start;
    if (!TOKEN.test(text)) break;
    end = TOKEN.lastIndex;
    const first = text.charAt(start);
    const siblings = open.length > 0 ? open.at(-1)?.items : top;
    if (first === '}' || first === ']') {
      const closed = open.pop();
      if (closed) closed.end = end;
    } else if (first === '{' || first === '[') {
      const span: JsonNode =
        open.length < room
          ? { start, end, type: first === '{' ? 'object' : 'array', items: [] }
          : { start, end, type: 'too_deep' };
      siblings?.push(span);
      open.push(span);
    } else {
      siblings?.push({ start, end, type: first === '"' || first === "'" ? 'string' : 'literal' });
    }
  } while (open.length > 0);
  for (const cutOff of open) cutOff.end = end;
  return top[0];
}

/** What a string says. One that is not valid JSON is read as it is written. */
export function decodeString(token: string): string {
  const parsed = token.includes('\\') ? parseJson(token) : undefined;
  return typeof parsed === 'string' ? parsed : token.slice(1, isClosed(token) ? -1 : undefined);
}

/** The same string token, saying something else. */
export function encodeString(token: string, value: string): string {
  if (parseJson(token) !== undefined) return JSON.stringify(value);
  return token.charAt(0) + value + (isClosed(token) ? token.charAt(0) : '');
}

function isClosed(token: string): boolean {
  return token.length > 1 && token.endsWith(token.charAt(0));
}

/** JSON.stringify overflows the stack on very deep values, so what would be replaced anyway is left out. */
export function stringifyShallow(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(shallow(value, 0));
  }
}

function shallow(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth >= MAX_REDACTED_DEPTH) return [];
  if (Array.isArray(value)) return value.map((item) => shallow(item, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shallow(item, depth + 1)]));
}
