import { SignalName } from '../../../evals/config.ts';
import { labelsOf } from '../../../models/otlp/labels.ts';
import { MAX_RECORDS, TooLarge } from '../../../models/otlp/limits.ts';
import type { Received } from '../../../models/otlp/request.ts';
import type { Labels } from '../../../models/otlp/span.ts';
import type { NewSignal } from '../../../store/signals.ts';
import type { Intake } from '../ingest.ts';
import { mapYielding } from '../yielding.ts';
import { defaultsReader } from './arrivals.ts';
import type { Problem } from './problems.ts';

const SIGNAL = 'changeover.signal';

/** A signal is any span, span event or log record that has its name in this attribute. */
export async function signalsIn(
  records: Received[],
  suites: Map<string, Intake>,
  header: string | undefined,
): Promise<{ found: NewSignal[]; problems: Problem[] }> {
  const carriers = records.flatMap((record) =>
    [record.span, ...record.events].flatMap((carrier) =>
      carrier?.attributes[SIGNAL] === undefined ? [] : { record, attributes: carrier.attributes },
    ),
  );
  if (carriers.length > MAX_RECORDS) throw new TooLarge(`${MAX_RECORDS} signals`);
  const [any] = suites.values();
  if (!any) return { found: [], problems: carriers.map(() => 'signal') };

  const defaultsOf = defaultsReader(suites, header, any.redactor);
  const ofSpans = new Map<Received, Labels>();
  const read = await mapYielding(carriers, ({ record, attributes }): NewSignal | undefined => {
    const { traceId, resource, span } = record;
    if (!ofSpans.has(record)) ofSpans.set(record, labelsOf(span?.attributes ?? {}, any.redactor));
    const { id, suite = defaultsOf(resource).suite ?? '' } = {
      ...ofSpans.get(record),
      ...labelsOf(attributes, any.redactor),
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
