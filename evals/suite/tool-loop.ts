import { isUnscored, type Unscored } from '../../providers/calls/unscored.ts';
import { type Message, parseToolCall, type ToolUse } from '../../providers/message.ts';
import { addUsage, type Fault, MAX_TOOL_CALLS, type Reply, type Usage } from '../../providers/reply.ts';

export const MAX_STEPS = 20;

/** A model's whole answer to one turn. */
export interface ModelAnswer {
  messages: Message[];
  /** The text that a target retrieved for it. */
  context?: { id: string; text: string }[];
  fault?: Fault;
  model?: string;
  usage?: Usage;
  latencyMs: number;
}

/** Makes the next call of a tool loop, given the model's own replies so far and their results. */
export type NextCall = (soFar: Message[]) => Promise<Reply | Unscored>;

/** Returns a tool call's result, or undefined to end the answer at that call. */
export type ToolResultSource = (call: ToolUse) => string | undefined | Promise<string | undefined>;

/**
 * Runs the model's tool loop. Needing more than `maxSteps` steps or too many tool calls is a fault. After `stopAfter`
 * steps it ends with no fault.
 */
export async function runToolLoop(
  nextCall: NextCall,
  resultOf: ToolResultSource,
  { maxSteps, stopAfter }: { maxSteps: number; stopAfter?: number } = { maxSteps: MAX_STEPS },
): Promise<ModelAnswer | Unscored> {
  const soFar: ModelAnswer = { messages: [], usage: { input: 0, output: 0 }, latencyMs: 0 };
  let called = 0;
  for (let step = 0; step < maxSteps; step++) {
    const reply = await nextCall(soFar.messages);
    if (isUnscored(reply)) return reply;
    // Some providers give a tool call no id, but still require one on its result.
    const calls = (reply.message.tool_calls ?? []).map((call, at) => ({
      ...call,
      id: call.id || `call_${step}_${at}`,
    }));
    soFar.messages.push(calls.length > 0 ? { ...reply.message, tool_calls: calls } : reply.message);
    soFar.model = reply.model ?? soFar.model;
    soFar.usage = addUsage(soFar.usage, reply.usage);
    soFar.latencyMs += reply.latencyMs ?? 0;
    if (reply.fault || calls.length === 0) return { ...soFar, fault: reply.fault };
    called += calls.length;
    if (called > MAX_TOOL_CALLS) break;

    const results: Message[] = [];
    for (const call of calls)
      results.push({ role: 'tool', tool_call_id: call.id, content: await resultOf(parseToolCall(call)) });
    if (step + 1 === stopAfter || results.some(({ content }) => content === undefined)) return soFar;
    soFar.messages.push(...results);
  }
  return { ...soFar, fault: 'step_limit' };
}
