import { hash } from 'node:crypto';
import { cooperativeMap } from '../../../util/cooperative-map.ts';
import type { SuiteIntake } from '../../intake.ts';
import { columnText } from '../../labels.ts';
import { RedactionError } from '../../redaction/redactor.ts';
import type { Packer } from '../../storage/packer.ts';
import type { CallDetails, TraceSpan } from '../span.ts';
import { normaliseFinishReason } from '../trace.ts';

/**
 * Text whose suite is not yet known goes through the rules of all, and again once it is known. Gives the span itself
 * when it has already been through them.
 */
export async function redactSpan(
  span: TraceSpan,
  own: SuiteIntake | undefined,
  all: SuiteIntake[],
): Promise<TraceSpan> {
  let sofar = span;
  for (const intake of own ? [own] : all) {
    const { call, events } = sofar;
    if (!call && events.length === 0) break;
    const rules = hash('sha256', JSON.stringify([own?.route.suite, intake.route.redact ?? {}])).slice(0, 12);
    const isRedacted = ({ redactedBy }: CallDetails): boolean => redactedBy?.includes(rules) ?? false;
    if ((!call || isRedacted(call.reading)) && events.every(isRedacted)) continue;
    const redact = <T extends CallDetails>(reading: T): T =>
      isRedacted(reading)
        ? reading
        : {
            ...reading,
            ...redacted(reading, own?.packer ?? intake.packerForAnySuite()),
            redactedBy: [...(reading.redactedBy ?? []), rules],
          };
    sofar = {
      ...sofar,
      call: call && { ...call, reading: redact(call.reading) },
      events: await cooperativeMap(events, redact),
    };
  }
  return sofar;
}

/** A span may have to wait for the rest of its trace, so its text is redacted before it is a call. */
function redacted(reading: CallDetails, packer: Packer): CallDetails {
  const { instructions = [], input = [], output, params = {}, requested, answered, finishReason } = reading;
  const rest: CallDetails = {
    requested: requested && columnText(requested),
    answered: requested ? undefined : answered && columnText(answered),
    finishReason: finishReason && normaliseFinishReason(finishReason),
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
    if (!(error instanceof RedactionError)) throw error;
    return { ...rest, instructions: [], input: [], output: output && [], params: {}, textLost: true };
  }
}
