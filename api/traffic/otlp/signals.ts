import { SignalName } from '../../../evals/config.ts';
import { labelsOf } from '../../../models/otlp/labels.ts';
import type { Received } from '../../../models/otlp/request.ts';
import type { NewSignal } from '../../../store/signals.ts';
import type { Intake } from '../ingest.ts';
import { defaultsOf } from './arrivals.ts';
import type { Problem } from './problems.ts';

const SIGNAL = 'changeover.signal';

/** A signal is any span, span event or log record that has its name in this attribute. */
export function signalsIn(
  records: Received[],
  suites: Map<string, Intake>,
  header: string | undefined,
): { found: NewSignal[]; problems: Problem[] } {
  const [any] = suites.values();
  const read = records.flatMap(({ traceId, resource, span, events }) =>
    [span, ...events].flatMap((carrier): (NewSignal | undefined)[] => {
      if (carrier?.attributes[SIGNAL] === undefined) return [];
      if (!any) return [undefined];
      const own = { ...span?.attributes, ...carrier.attributes };
      const { suite = '' } = { ...defaultsOf(resource, suites, header, any.redactor), ...labelsOf(own, any.redactor) };
      const intake = suites.get(suite);
      const name = SignalName.safeParse(own[SIGNAL]).data;
      if (!intake || !name) return [undefined];
      const { id } = labelsOf(own, intake.redactor);
      return [id ? { suite, name, conversationId: id } : traceId ? { suite, name, traceId } : undefined];
    }),
  );
  return {
    found: read.flatMap((signal) => signal ?? []),
    problems: read.flatMap((signal) => (signal ? [] : 'signal')),
  };
}
