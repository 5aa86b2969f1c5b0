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

const SIGNAL = 'changeover.signal';

/** A signal is any span, span event or log record that has its name in this attribute. */
export async function signalsIn(
  records: OtlpRecord[],
  suites: Map<string, SuiteIntake>,
  header: string | undefined,
): Promise<{ found: ConversationSignal[]; problems: IngestProblem[] }> {
  const carriers = records.flatMap((record) =>
    [record.span, ...record.events].flatMap((carrier) =>
      carrier?.attributes[SIGNAL] === undefined ? [] : { record, attributes: carrier.attributes },
    ),
  );
  if (carriers.length > MAX_RECORDS) throw new ExportTooLargeError(`${MAX_RECORDS} signals`);
  const [any] = suites.values();
  if (!any) return { found: [], problems: carriers.map(() => 'signal') };

  const defaultsOf = defaultLabelsReader(suites, header, any.redactor);
  const ofSpans = new Map<OtlpRecord, SpanLabels>();
  const read = await cooperativeMap(carriers, ({ record, attributes }): ConversationSignal | undefined => {
    const { traceId, resource, span } = record;
    if (!ofSpans.has(record)) ofSpans.set(record, spanLabelsOf(span?.attributes ?? {}, any.redactor));
    const { id, suite = defaultsOf(resource).suite ?? '' } = {
      ...ofSpans.get(record),
      ...spanLabelsOf(attributes, any.redactor),
    };
    const name = SignalName.safeParse(attributes[SIGNAL]).data;
    if (!suites.has(suite) || !name) return undefined;
    return id ? { suite, name, conversationId: id } : traceId ? { suite, name, traceId } : undefined;
  });
  return {
    found: read.flatMap((signal) => signal ?? []),
    problems: read.flatMap((signal) => (signal ? [] : 'signal')),
  };
}
