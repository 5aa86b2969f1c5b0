import { Message, type ToolCall } from '../message.ts';
import type { Field } from './fields.ts';

const ROLES = new Set<unknown>(Message.shape.role.options);

/** A tool's arguments can have a `role` as well, and then come with fields that no message has. */
export function isMessage(value: unknown, fieldOf: (key: string) => Field): value is Message {
  if (!isRecord(value) || !ROLES.has(value.role)) return false;
  const { content, tool_calls } = value;
  if (Array.isArray(content) && !content.every((part) => isRecord(part) && 'type' in part)) return false;
  if (Array.isArray(tool_calls) && !tool_calls.every(isRecord)) return false;
  const says = 'content' in value || 'tool_calls' in value || 'refusal' in value;
  return says && Object.keys(value).every((key) => key in Message.shape || key === 'name' || !fieldOf(key).kind);
}

/** Changes only what a message says. Ids, names and a provider's own fields must go back to it as they came. */
export function redactMessage(message: Message, redact: <T>(value: T) => T): Message {
  const change = <T extends object>(holder: T, ...keys: (keyof T)[]): T => {
    const copy = { ...holder };
    for (const key of keys) if (copy[key] != null) copy[key] = redact(copy[key]);
    return copy;
  };
  const changeCall = (call: ToolCall): ToolCall => ({
    ...call,
    ...(call.function && { function: change(call.function, 'arguments') }),
    ...(isRecord(call.custom) && { custom: change(call.custom, 'input') }),
  });
  const { content, tool_calls, function_call } = message;
  const redacted = change(message, 'refusal', 'reasoning', 'reasoning_content');
  if (Array.isArray(content)) redacted.content = content.map((part) => change(part, 'text', 'refusal'));
  else if (content != null) redacted.content = redact(content);
  if (Array.isArray(tool_calls)) redacted.tool_calls = tool_calls.map(changeCall);
  if (isRecord(function_call)) redacted.function_call = change(function_call, 'arguments');
  return redacted;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
