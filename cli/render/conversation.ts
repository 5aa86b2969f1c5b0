import { type CaptionInput, captionCalls } from '../../format/conversation.ts';
import { type Message, parseToolCall, textOf } from '../../providers/message.ts';
import { indent, paragraphs, stripControls, styled } from './terminal.ts';

/** Prints a conversation. A call that has a heading starts a new block, and side calls are indented. */
export function conversationLines(entries: CaptionInput[]): string[] {
  const blocks: string[][] = [];
  const calls = captionCalls(entries);
  for (const [at, { heading, side, messages, remarks }] of calls.entries()) {
    if (heading || side !== calls[at - 1]?.side) blocks.push(heading ? [styled('cyan', `-- ${heading}`)] : []);
    const lines = [...messageLines(messages), ...remarks.map((remark) => styled('yellow', `! ${remark}`))];
    for (const line of side ? indent(indent(lines)) : lines) blocks.at(-1)?.push(line);
  }
  return paragraphs(...blocks);
}

/** Prefixes every line of a message, so that its text cannot be mistaken for a heading or a remark. */
function messageLines(messages: Message[]): string[] {
  return messages.flatMap((message) => [
    styled('dim', message.role),
    ...textOf(message)
      .split('\n')
      .filter(Boolean)
      .map((line) => `  | ${stripControls(line)}`),
    ...(message.tool_calls ?? [])
      .map(parseToolCall)
      .map((call) => `  > ${stripControls(`${call.name} ${JSON.stringify(call.arguments)}`)}`),
  ]);
}
