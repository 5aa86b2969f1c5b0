import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import protobuf from 'protobufjs';
import { onTestFinished } from 'vitest';
import { closeServer, listen } from '../../runtime/listen.ts';

/** The fields of OTLP's trace request that the tests read. */
const Request = protobuf
  .parse(`syntax = "proto3";
    message Request { repeated Resource resources = 1; }
    message Resource { repeated Scope scopes = 2; }
    message Scope { repeated Span spans = 2; }
    message Span { string name = 5; repeated Attribute attributes = 9; }
    message Attribute { string key = 1; Value value = 2; }
    message Value { oneof value { string text = 1; int32 number = 3; } }`)
  .root.lookupType('Request');

/** A receiver of spans on loopback, and the variables that send spans to it. */
export async function collector() {
  const spans: Record<string, unknown>[] = [];
  const bodies: Buffer[] = [];
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      bodies.push(body);
      for (const { scopes } of Request.toObject(Request.decode(body)).resources)
        for (const scope of scopes)
          for (const { name, attributes } of scope.spans) {
            const span: Record<string, unknown> = { name };
            for (const { key, value } of attributes) span[key] = value.text ?? value.number;
            spans.push(span);
          }
      response.end();
    });
  });
  const url = await listen(server, { host: '127.0.0.1', port: 0 }, '');
  onTestFinished(() => closeServer(server, 0));
  return { spans, sent: () => Buffer.concat(bodies).toString(), env: { OTEL_EXPORTER_OTLP_ENDPOINT: url } };
}
