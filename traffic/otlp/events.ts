import { type Attributes, objectOf, parseStructured, stringOf } from './attributes.ts';
import { CONVENTION_READERS } from './conventions.ts';
import { readMessages, readOutput } from './messages.ts';
import type { SpanEvent } from './request.ts';
import type { CallDetails } from './span.ts';

const DETAILS_EVENT = 'gen_ai.client.inference.operation.details';

/** The GenAI conventions up to 1.36 have an event for each message, and `gen_ai.choice` for the reply. */
const MESSAGE_EVENT = /^gen_ai\.(?:(system|user|assistant|tool)\.message|choice)$/;

function readMessageEvents(events: SpanEvent[]): CallDetails {
  const bodies = events.map(
    ({ name, body }): Attributes => ({
      ...objectOf(parseStructured(body)),
      role: MESSAGE_EVENT.exec(String(name))?.[1],
    }),
  );
  const choice = bodies.find(({ role, index }) => !role && !index);
  return {
    input: readMessages(bodies.filter(({ role }) => role)),
    output: choice && readOutput([objectOf(choice.message)]),
    finishReason: stringOf(choice?.finish_reason),
  };
}

export function isGenAiEvent({ name }: SpanEvent): boolean {
  return name === DETAILS_EVENT || MESSAGE_EVENT.test(stringOf(name) ?? '');
}

/** Groups message events by timestamp. They cannot be deduplicated one by one, since a user can say "yes" twice. */
export function groupEvents(events: SpanEvent[]): [SpanEvent, ...SpanEvent[]][] {
  const groups = new Map<SpanEvent | number, [SpanEvent, ...SpanEvent[]]>();
  for (const event of events) {
    const key = event.name === DETAILS_EVENT ? event : event.at;
    if (!groups.get(key)?.push(event)) groups.set(key, [event]);
  }
  return [...groups.values()];
}

export function readEvents(group: [SpanEvent, ...SpanEvent[]]): CallDetails {
  const [{ name, body, attributes }] = group;
  return name === DETAILS_EVENT
    ? CONVENTION_READERS.genai({ ...objectOf(body), ...attributes })
    : readMessageEvents(group);
}
