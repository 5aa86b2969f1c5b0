import { parseJson } from '../../util/json.ts';
import { PLACEHOLDER } from './kinds.ts';

/** Objects and arrays nested deeper than this are replaced unread. Nesting inside strings counts too. */
const MAX_REDACTED_DEPTH = 64;

/** A JSON value's position in the text. Editing by position keeps spacing and long integers as they were written. */
export interface JsonNode {
  start: number;
  end: number;
  type: 'object' | 'array' | 'string' | 'literal' | 'too_deep';
  /** For an object, keys and values alternate. */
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
 * Finds the next JSON value in a text, even an unfinished one. It is lenient, since tools print Python's quotes and
 * models get cut off. It takes linear time, since nothing is read twice.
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
  return start === undefined ? undefined : parseFrom(text, start, MAX_REDACTED_DEPTH - depth);
}

function parseFrom(text: string, from: number, maxDepth: number): JsonNode | undefined {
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
      const node: JsonNode =
        open.length < maxDepth
          ? { start, end, type: first === '{' ? 'object' : 'array', items: [] }
          : { start, end, type: 'too_deep' };
      siblings?.push(node);
      open.push(node);
    } else {
      siblings?.push({ start, end, type: first === '"' || first === "'" ? 'string' : 'literal' });
    }
  } while (open.length > 0);
  for (const cutOff of open) cutOff.end = end;
  return top[0];
}

/** Returns the value of a string token. A token that is not valid JSON is not unescaped. */
export function decodeString(token: string): string {
  const parsed = token.includes('\\') ? parseJson(token) : undefined;
  return typeof parsed === 'string' ? parsed : token.slice(1, isClosed(token) ? -1 : undefined);
}

/** Writes a new value in the quoting style of an existing string token. */
export function encodeString(token: string, value: string): string {
  if (parseJson(token) !== undefined) return JSON.stringify(value);
  return token.charAt(0) + value + (isClosed(token) ? token.charAt(0) : '');
}

function isClosed(token: string): boolean {
  return token.length > 1 && token.endsWith(token.charAt(0));
}

/**
 * JSON.stringify overflows the stack on very deep values. This then drops the levels that redaction would replace
 * anyway.
 */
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
