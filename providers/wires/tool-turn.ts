import { isAnswer, type Message, toolCallsOf, toolUsesIn } from '../message.ts';

// Recognises a tool call in the reply that made it, and again in the request that brings its result.

/** A reply, on any API, whose text does not match this calls no tool, and need not be parsed to find out. */
export const MAY_CALL_TOOL = /"tool_calls":\s*\[\s*\{|"(?:tool_use|function_call|custom_tool_call)"\s*(?:[,}]|:\s*\{)/;

/** Describes a message's last tool call. The id is not enough, since some providers leave it empty or count from zero. */
export function lastToolCallOf(message: Message): string | undefined {
  const call = toolCallsOf(message).at(-1);
  return call && JSON.stringify([call.id, toolUsesIn([message]).at(-1)]);
}

/** Describes the tool call whose result a history brings, if its last answer made one. */
export function answeredToolCall(messages: Message[]): string | undefined {
  const answer = messages.findLast(isAnswer);
  return answer && lastToolCallOf(answer);
}

/** Whether the user has spoken since the last answer, which opens a new turn. */
export function endsWithQuestion(messages: Message[]): boolean {
  return messages.findLast((message) => isAnswer(message) || message.role === 'user')?.role === 'user';
}
