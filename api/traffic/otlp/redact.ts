import { hash } from 'node:crypto';
import type { Reading, Span } from '../../../models/otlp/span.ts';
import { plainFinishReason } from '../../../models/otlp/trace.ts';
import { Unredacted } from '../../../models/redaction/redactor.ts';
import { columnText } from '../../../traffic/names.ts';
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

/** A span may have to wait for the rest of its trace, so its text is redacted before it is a call. */
function redacted(reading: Reading, { packer }: Intake): Reading {
  const { instructions = [], input = [], output, params = {}, requested, answered, finishReason } = reading;
  const rest: Reading = {
    requested: requested && columnText(requested),
    answered: requested ? undefined : answered && columnText(answered),
    finishReason: finishReason && plainFinishReason(finishReason),
  };
  try {
    const { messages, ...stored } = packer.redact([...instructions, ...input, ...(output ?? [])], params);
    return {
      ...rest,
      instructions: messages.splice(0, instructions.length),
      input: messages.splice(0, input.length),
      output: output && messages,
      params: stored.params,
      hostedTools: reading.hostedTools || stored.hostedTools || params.web_search_options != null,
    };
  } catch (error) {
    if (!(error instanceof Unredacted)) throw error;
    return { ...rest, instructions: [], input: [], output: output && [], params: {}, textLost: true };
  }
}
