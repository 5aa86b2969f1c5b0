import { cooperativeMap } from '../../../util/cooperative-map.ts';
import type { SuiteIntake } from '../../intake.ts';
import type { ConversationSignal } from '../../signals.ts';
import { SignalName } from '../../signals.ts';
import { spanLabelsOf } from '../labels.ts';
import { ExportTooLargeError, MAX_RECORDS } from '../limits.ts';
import type { OtlpRecord } from '../request.ts';
import type { SpanLabels } from '../span.ts';
import { defaultLabelsReader } from './incoming-spans.ts';
import type { IngestProblem } from './problems.ts';

const SIGNAL_ATTRIBUTE = 'changeover.signal';

/**
 * Reads users' signals from an export. Any span, span event or log record with the attribute `changeover.signal` is
 * one.
 */
export async function signalsIn(
  records: OtlpRecord[],
  suites: Map<string, SuiteIntake>,
  header: string | undefined,
): Promise<{ found: ConversationSignal[]; problems: IngestProblem[] }> {
  const carriers = records.flatMap((record) =>
    [record.span, ...record.events].flatMap((carrier) =>
      carrier?.attributes[SIGNAL_ATTRIBUTE] === undefined ? [] : { record, attributes: carrier.attributes },
    ),
  );
  if (carriers.length > MAX_RECORDS) throw new ExportTooLargeError(`${MAX_RECORDS} signals`);
  const [anyIntake] = suites.values();
  if (!anyIntake) return { found: [], problems: carriers.map(() => 'signal') };

  const defaultsOf = defaultLabelsReader(suites, header, anyIntake.redactor);
  const spanLabels = new Map<OtlpRecord, SpanLabels>();
  const read = await cooperativeMap(carriers, ({ record, attributes }): ConversationSignal | undefined => {
    const { traceId, resource, span } = record;
    if (!spanLabels.has(record)) spanLabels.set(record, spanLabelsOf(span?.attributes ?? {}, anyIntake.redactor));
    const { id, suite = defaultsOf(resource).suite ?? '' } = {
      ...spanLabels.get(record),
      ...spanLabelsOf(attributes, anyIntake.redactor),
    };
    const name = SignalName.safeParse(attributes[SIGNAL_ATTRIBUTE]).data;
    if (!suites.has(suite) || !name) return undefined;
    return id ? { suite, name, conversationId: id } : traceId ? { suite, name, traceId } : undefined;
  });
  return {
    found: read.flatMap((signal) => signal ?? []),
    problems: read.flatMap((signal) => (signal ? [] : 'signal')),
  };
}
