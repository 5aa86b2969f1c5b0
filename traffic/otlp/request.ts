import { z } from 'zod';
import { InputError } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import { type Attributes, attributesOf, fromAnyValue } from './attributes.ts';
import { checkInnerJson, checkJson, ExportTooLargeError, MAX_RECORDS } from './limits.ts';
import { decodeExport } from './protobuf.ts';

export type OtlpSignal = 'Traces' | 'Logs';

const STATUS_ERROR = 2;

/** An array that stops at its first bad item. `z.array` would build an issue for each of a million. */
const list = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(z.unknown())
    .nullish()
    .transform((items) => (items ?? []).map((one) => item.parse(one)));

/** A hex id, or undefined when it is missing or invalid. That rejects only its record, not the request. */
const id = (digits: number): z.ZodType<string | undefined> =>
  z
    .union([z.string().toLowerCase(), z.instanceof(Buffer).transform((bytes) => bytes.toString('hex'))])
    .refine((hex) => hex.length === digits && /^[\da-f]+$/.test(hex) && /[^0]/.test(hex))
    .optional()
    .catch(undefined);

const Milliseconds = z.coerce
  .number()
  .min(0)
  .max(2 ** 64)
  .default(0)
  .transform((nanoseconds) => nanoseconds / 1e6);
const KeyValues = z.array(z.unknown()).nullish().transform(attributesOf);
const Resource = z.object({ attributes: KeyValues }).nullish();
const common = { traceId: id(32), spanId: id(16), attributes: KeyValues };

const SpanRecord = z.object({
  ...common,
  parentSpanId: id(16),
  startTimeUnixNano: Milliseconds,
  endTimeUnixNano: Milliseconds,
  events: list(z.object({ name: z.string().nullish(), timeUnixNano: Milliseconds, attributes: KeyValues })),
  status: z.object({ code: z.unknown().optional() }).nullish(),
});

const LogRecord = z.object({
  ...common,
  eventName: z.string().nullish(),
  timeUnixNano: Milliseconds,
  observedTimeUnixNano: Milliseconds,
  body: z.unknown().optional(),
});

const Records = z.array(z.unknown()).nullish();
const Traces = z.object({
  resourceSpans: list(z.object({ resource: Resource, scopeSpans: list(z.object({ spans: Records })) })),
});
const Logs = z.object({
  resourceLogs: list(z.object({ resource: Resource, scopeLogs: list(z.object({ logRecords: Records })) })),
});

export interface SpanEvent {
  name: unknown;
  at: number;
  attributes: Attributes;
  body?: unknown;
}

/** A span with its events, or a log record, which is one event of a span. */
export interface OtlpRecord {
  traceId?: string;
  spanId?: string;
  resource: Attributes;
  events: SpanEvent[];
  span?: { parentId?: string; start: number; end: number; failed: boolean; attributes: Attributes };
}

export function parseExport(signal: OtlpSignal, bytes: Buffer, isJson: boolean): OtlpRecord[] {
  try {
    const body = isJson ? jsonOf(bytes.toString()) : decodeExport(signal, bytes);
    const groups =
      signal === 'Traces'
        ? Traces.parse(body).resourceSpans.map(({ resource, scopeSpans }) => ({
            resource,
            records: scopeSpans.flatMap(({ spans }) => spans ?? []),
          }))
        : Logs.parse(body).resourceLogs.map(({ resource, scopeLogs }) => ({
            resource,
            records: scopeLogs.flatMap(({ logRecords }) => logRecords ?? []),
          }));
    if (groups.reduce((sum, { records }) => sum + records.length, 0) > MAX_RECORDS)
      throw new ExportTooLargeError(`${MAX_RECORDS} spans or log records`);
    const read = signal === 'Traces' ? readSpan : readLog;
    const received = groups.flatMap(({ resource, records }) =>
      records.map((record) => read(record, resource?.attributes ?? {})),
    );
    checkInnerJson(received.flatMap(valuesIn));
    return received;
  } catch (error) {
    if (error instanceof InputError) throw error;
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const detail = issue ? ` ${issue.path.join('.') || 'A message'}: ${issue.message}.` : '';
    throw new InputError(`The body is not OTLP ${isJson ? 'JSON' : 'protobuf'}, or is nested too deeply.${detail}`);
  }
}

function valuesIn({ span, events }: OtlpRecord): unknown[] {
  return [span?.attributes ?? {}, ...events.map(({ attributes, body }) => ({ ...attributes, body }))].flatMap(
    (attributes) => Object.values(attributes),
  );
}

function jsonOf(text: string): unknown {
  checkJson(text);
  return text ? parseJson(text) : {};
}

function readSpan(record: unknown, resource: Attributes): OtlpRecord {
  const { traceId, spanId, attributes, events, status, ...span } = SpanRecord.parse(record);
  const failed = status?.code === STATUS_ERROR || status?.code === 'STATUS_CODE_ERROR';
  return {
    traceId,
    spanId,
    resource,
    events: events.map((event) => ({ name: event.name, at: event.timeUnixNano, attributes: event.attributes })),
    span: { parentId: span.parentSpanId, start: span.startTimeUnixNano, end: span.endTimeUnixNano, failed, attributes },
  };
}

function readLog(record: unknown, resource: Attributes): OtlpRecord {
  const { traceId, spanId, attributes, body, ...log } = LogRecord.parse(record);
  const name = log.eventName || attributes['event.name'];
  const at = log.timeUnixNano || log.observedTimeUnixNano;
  return { traceId, spanId, resource, events: [{ name, at, attributes, body: fromAnyValue(body) }] };
}
