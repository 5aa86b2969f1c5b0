import { hash } from 'node:crypto';
import { conversationOf } from '../../../models/capture.ts';
import type { Reading, Span } from '../../../models/otlp/span.ts';
import { plainFinishReason } from '../../../models/otlp/trace.ts';
import type { Intake } from '../ingest.ts';
import { mapYielding } from '../yielding.ts';

/** The span itself when it has already been through these suites' rules. */
export async function redactSpan(span: Span, suites: Intake[]): Promise<Span> {
  let sofar = span;
  for (const intake of suites) {
    const { call, events } = sofar;
    if (!call && events.length === 0) break;
    const rules = hash('sha256', JSON.stringify(intake.route.redact ?? {})).slice(0, 12);
    const isRedacted = ({ redactedBy }: Reading): boolean => redactedBy?.includes(rules) ?? false;
    if ((!call || isRedacted(call.reading)) && events.every(isRedacted)) continue;
    const redact = <T extends Reading>(reading: T): T =>
      isRedacted(reading)
        ? reading
        : { ...reading, ...redacted(reading, intake), redactedBy: [...(reading.redactedBy ?? []), rules] };
    sofar = {
      ...sofar,
      call: call && { ...call, reading: redact(call.reading) },
      events: await mapYielding(events, redact),
    };
  }
  return sofar;
}

/** A reading is made fit to store by the same function as any other capture. */
function redacted(reading: Reading, { route, redactor }: Intake): Reading {
  const { instructions = [], input = [], output, params = {}, hostedTools, finishReason } = reading;
  const { messages, ...stored } = conversationOf(
    {
      suite: route.suite,
      source: 'otlp',
      id: '',
      partId: '',
      at: 0,
      messages: [...instructions, ...input, ...(output ?? [])],
      params,
      hostedTools,
      model: reading.requested ?? reading.answered,
    },
    redactor,
  );
  return {
    instructions: messages.splice(0, instructions.length),
    input: messages.splice(0, input.length),
    output: output && messages,
    params: stored.params,
    hostedTools: stored.hostedTools,
    requested: reading.requested && stored.model,
    answered: reading.requested ? undefined : stored.model,
    finishReason: finishReason && plainFinishReason(finishReason),
    textLost: reading.textLost ?? stored.parts[0]?.textLost,
  };
}
