import protobuf from 'protobufjs';
import { MAX_JSON_VALUES } from '../../util/json.ts';
import { ExportTooLargeError } from './limits.ts';

/** The fields of opentelemetry-proto that are read, by their official numbers. Decoding skips the others. */
const { root } = protobuf.parse(`
syntax = "proto3";
message AnyValue {
  oneof value {
    string string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4;
    ArrayValue array_value = 5; KeyValueList kvlist_value = 6;
  }
}
message ArrayValue { repeated AnyValue values = 1; }
message KeyValueList { repeated KeyValue values = 1; }
message KeyValue { string key = 1; AnyValue value = 2; }
message Resource { repeated KeyValue attributes = 1; }

message Traces { repeated ResourceSpans resource_spans = 1; }
message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
message ScopeSpans { repeated Span spans = 2; }
message Span {
  bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4;
  fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8;
  repeated KeyValue attributes = 9; repeated Event events = 11; SpanStatus status = 15;
}
message Event { fixed64 time_unix_nano = 1; string name = 2; repeated KeyValue attributes = 3; }
message SpanStatus { int32 code = 3; }

message Logs { repeated ResourceLogs resource_logs = 1; }
message ResourceLogs { Resource resource = 1; repeated ScopeLogs scope_logs = 2; }
message ScopeLogs { repeated LogRecord log_records = 2; }
message LogRecord {
  fixed64 time_unix_nano = 1; AnyValue body = 5; repeated KeyValue attributes = 6;
  bytes trace_id = 9; bytes span_id = 10; fixed64 observed_time_unix_nano = 11; string event_name = 12;
}

message TracesReply { RejectedSpans partial_success = 1; }
message RejectedSpans { int64 rejected_spans = 1; string error_message = 2; }
message LogsReply { RejectedLogRecords partial_success = 1; }
message RejectedLogRecords { int64 rejected_log_records = 1; string error_message = 2; }
message Status { int32 code = 1; string message = 2; }
`);
root.resolveAll();

export type OtlpReplyType = 'TracesReply' | 'LogsReply' | 'Status';

const LENGTH_DELIMITED = 2;
const MIN_FIELD_BYTES = 2;

/** Returns the export in the shape of OTLP's JSON, except that ids stay bytes. */
export function decodeExport(type: 'Traces' | 'Logs', bytes: Buffer): unknown {
  const message = root.lookupType(type);
  if (bytes.length > MAX_JSON_VALUES * MIN_FIELD_BYTES) checkFieldCount(message, bytes);
  return message.toObject(message.decode(bytes), { longs: String });
}

/** Counts the fields before decoding, since a decoded field can take far more memory than its bytes. */
function checkFieldCount(type: protobuf.Type, bytes: Buffer): void {
  const reader = protobuf.Reader.create(bytes);
  let count = 0;
  const scan = (message: protobuf.Type, end: number): void => {
    while (reader.pos < end) {
      if (++count > MAX_JSON_VALUES) throw new ExportTooLargeError(`${MAX_JSON_VALUES} fields`);
      const tag = reader.uint32();
      const wireType = tag & 7;
      const nested = message.fieldsById[tag >>> 3]?.resolvedType;
      if (wireType === LENGTH_DELIMITED && nested instanceof protobuf.Type) {
        const length = reader.uint32();
        scan(nested, reader.pos + length);
      } else reader.skipType(wireType);
    }
  };
  scan(type, bytes.length);
}

export function encodeReply(type: OtlpReplyType, reply: object): Buffer {
  const message = root.lookupType(type);
  return Buffer.from(message.encode(message.fromObject(reply)).finish());
}
