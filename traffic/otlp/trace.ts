import { canonicalText, isInstruction, type Message, textOf } from '../../providers/message.ts';
import { replyOf } from '../../providers/reply.ts';
import { finishOf } from '../../providers/wires/finish-reason.ts';
import { UNSEEN_REPLY } from '../../providers/wires/wire.ts';
import { endingOf } from '../call.ts';
import type { CapturedCall } from '../storage/packer.ts';
import type { CallDetails, SpanLabels, TraceSpan } from './span.ts';

/** A trace's spans by their ids. */
export type Trace = Map<string, TraceSpan>;

export interface ResolvedLabels {
  labels: SpanLabels;
  /** Every ancestor has arrived, so the labels will not change. */
  rooted: boolean;
}

/** Resolves each label of each span from the span itself, else from its nearest ancestor, else from its defaults. */
export function resolveLabels(trace: Trace): Map<TraceSpan, ResolvedLabels> {
  const known = new Map<TraceSpan, ResolvedLabels>();
  for (const start of trace.values()) {
    const path = new Set<TraceSpan>();
    let next: TraceSpan | undefined = start;
    for (; next && !known.has(next) && !path.has(next); next = trace.get(next.parentId ?? '')) path.add(next);
    let inherited = next && known.get(next);
    for (const span of [...path].reverse()) {
      const rooted = span.arrived && (!span.parentId || Boolean(inherited?.rooted));
      inherited = { labels: { ...inherited?.labels, ...span.labels }, rooted };
      known.set(span, inherited);
    }
  }
  for (const [span, resolved] of known) {
    const logged = span.events.reduce((labels, event): SpanLabels => ({ ...labels, ...event.labels }), {});
    resolved.labels = { ...span.defaults, ...resolved.labels, ...logged, ...span.labels };
  }
  return known;
}

/**
 * Whether the messages' text was captured. Even with capture off, libraries send roles, tool names and sometimes the
 * system message.
 */
export function hasContent(messages: Message[] = []): boolean {
  return messages.some((message) => !isInstruction(message) && message.content);
}

export type SpanCall = Omit<CapturedCall, 'suite' | 'conversation'>;

/**
 * Returns the call that a span and its events describe, or undefined unless both its request and its ending are known.
 */
export function callFromSpan({ traceId, id, call, events }: TraceSpan): SpanCall | undefined {
  if (!call) return undefined;
  const own = call.reading;
  const sources = [own, ...events];
  const first = <K extends keyof CallDetails>(key: K): CallDetails[K] => sources.find((source) => source[key])?.[key];

  const usage = first('usage');
  const finish = first('failed') ? 'error' : finishOf(first('finishReason'));
  const failed = finish === 'error';
  const textLost = first('textLost');
  const withMessages = (messages: Message[], sent?: Message): SpanCall => {
    const reply = replyOf(sent ?? { role: 'assistant' }, finish);
    // A reply that was not recorded is not an empty one.
    const fault = sent || finish !== 'stop' ? reply.fault : undefined;
    return {
      redacted: true,
      facts: {
        id: `${traceId}-${id}`,
        at: call.at,
        source: 'otlp',
        api: first('api'),
        ending: failed ? 'error' : endingOf(reply),
        fault,
        traceId,
        model: first('requested') ?? first('answered'),
        usage,
        latencyMs: call.latencyMs,
        previous: first('continues') ? UNSEEN_REPLY : undefined,
        hostedTools: first('hostedTools'),
        textLost,
      },
      messages,
      params: Object.fromEntries(sources.toReversed().flatMap(({ params }) => Object.entries(params ?? {}))),
      reply: sent && reply.message,
    };
  };
  if (textLost) return withMessages([]);

  const input = own.input?.length ? own.input : events.flatMap((event) => event.input ?? []);
  if (!hasContent(input)) return undefined;
  const instructions = sources.find((source) => source.instructions?.length)?.instructions ?? [];
  const repeated = instructions[0] && input[0] && canonicalText(instructions[0]) === canonicalText(input[0]);

  // Some libraries omit an empty reply just as they omit one that was not captured, so look for other signs that it was
  // empty.
  if (!first('output') && (finish === 'stop' || finish === 'unknown') && usage?.output !== 0) return undefined;
  const reply = joinReplyItems(own.output ?? events.flatMap((event) => event.output ?? []));
  return withMessages([...(repeated ? [] : instructions), ...input], failed ? undefined : reply);
}

/** Joins the items of a streamed reply, which are logged one at a time. */
function joinReplyItems(items: Message[]): Message {
  if (items.length === 1 && items[0]) return items[0];
  const calls = items.flatMap((item) => item.tool_calls ?? []);
  const content = items.map(textOf).filter(Boolean).join('\n') || null;
  return { role: 'assistant', content, ...(calls.length > 0 && { tool_calls: calls }) };
}
