import { type Attributes, objectOf, stringOf, structured } from './attributes.ts';
import { READERS } from './conventions.ts';
import { messagesOf, outputOf } from './messages.ts';
import type { Event } from './request.ts';
import type { Reading } from './span.ts';

const DETAILS_EVENT = 'gen_ai.client.inference.operation.details';

/** The GenAI conventions up to 1.36 have an event for each message, and `gen_ai.choice` for the reply. */
const MESSAGE_EVENT = /^gen_ai\.(?:(system|user|assistant|tool)\.message|choice)$/;

function readMessageEvents(events: Event[]): Reading {
  const bodies = events.map(
    ({ name, body }): Attributes => ({ ...objectOf(structured(body)), role: MESSAGE_EVENT.exec(String(name))?.[1] }),
  );
  const choice = bodies.find(({ role, index }) => !role && !index);
  return {
    input: messagesOf(bodies.filter(({ role }) => role)),
    output: choice && outputOf([objectOf(choice.message)]),
    finishReason: stringOf(choice?.finish_reason),
  };
}

export function isGenAiEvent({ name }: Event): boolean {
  return name === DETAILS_EVENT || MESSAGE_EVENT.test(stringOf(name) ?? '');
}

/** Messages that were logged together are read together: they share a timestamp, and a user can say "yes" twice. */
export function groupEvents(events: Event[]): [Event, ...Event[]][] {
  const groups = new Map<Event | number, [Event, ...Event[]]>();
  for (const event of events) {
    const key = event.name === DETAILS_EVENT ? event : event.at;
    if (!groups.get(key)?.push(event)) groups.set(key, [event]);
  }
  return [...groups.values()];
}

export function readEvents(group: [Event, ...Event[]]): Reading {
  const [{ name, body, attributes }] = group;
  return name === DETAILS_EVENT ? READERS.genai({ ...objectOf(body), ...attributes }) : readMessageEvents(group);
}
