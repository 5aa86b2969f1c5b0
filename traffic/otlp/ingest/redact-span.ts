import { hash } from 'node:crypto';
import { finishOf } from '../../../providers/wires/finish-reason.ts';
import { cooperativeMap } from '../../../util/cooperative-map.ts';
import type { SuiteIntake } from '../../intake.ts';
import { columnText } from '../../labels.ts';
import { RedactionError } from '../../redaction/redactor.ts';
import type { Packer } from '../../storage/packer.ts';
import type { CallDetails, TraceSpan } from '../span.ts';

/**
 * Redacts a span's text. While its suite is unknown, every suite's rules are applied, and once it is known, that
 * suite's are applied again. Returns the same object if there was nothing to do.
 */
export async function redactSpan(
  span: TraceSpan,
  suiteIntake: SuiteIntake | undefined,
  allIntakes: SuiteIntake[],
): Promise<TraceSpan> {
  let current = span;
  for (const intake of suiteIntake ? [suiteIntake] : allIntakes) {
    const { call, events } = current;
    if (!call && events.length === 0) break;
    const rulesHash = hash('sha256', JSON.stringify([suiteIntake?.route.suite, intake.route.redact ?? {}])).slice(
      0,
      12,
    );
    const isRedacted = ({ redactedBy }: CallDetails): boolean => redactedBy?.includes(rulesHash) ?? false;
    if ((!call || isRedacted(call.reading)) && events.every(isRedacted)) continue;
    const redact = <T extends CallDetails>(details: T): T =>
      isRedacted(details)
        ? details
        : {
            ...details,
            ...redactDetails(details, suiteIntake?.packer ?? intake.packerForAnySuite()),
            redactedBy: [...(details.redactedBy ?? []), rulesHash],
          };
    current = {
      ...current,
      call: call && { ...call, reading: redact(call.reading) },
      events: await cooperativeMap(events, redact),
    };
  }
  return current;
}

/**
 * A span may be stored while it waits for the rest of its trace, so its text must be redacted before it becomes a call.
 */
function redactDetails(details: CallDetails, packer: Packer): CallDetails {
  const { instructions = [], input = [], output, params = {}, requested, answered, finishReason } = details;
  const rest: CallDetails = {
    requested: requested && columnText(requested),
    answered: requested ? undefined : answered && columnText(answered),
    // The original could hold any text.
    finishReason: finishReason && finishOf(finishReason),
  };
  try {
    const { messages, ...stored } = packer.redact([...instructions, ...input, ...(output ?? [])], params);
    return {
      ...rest,
      instructions: messages.splice(0, instructions.length),
      input: messages.splice(0, input.length),
      output: output && messages,
      params: stored.params,
      hostedTools: details.hostedTools || stored.hostedTools || params.web_search_options != null,
    };
  } catch (error) {
    if (!(error instanceof RedactionError)) throw error;
    return { ...rest, instructions: [], input: [], output: output && [], params: {}, textLost: true };
  }
}
