import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { decodeExport } from '../../../traffic/otlp/protobuf.ts';

/** A length-delimited field. */
const field = (id: number, bytes: Uint8Array) =>
  Buffer.from(
    protobuf.Writer.create()
      .uint32((id << 3) | 2)
      .bytes(bytes)
      .finish(),
  );

const tracesOf = (span: Uint8Array) => field(1, field(2, field(2, span)));

/** Read as a span, this is 2.1 million empty attributes. */
const MANY_FIELDS = Buffer.alloc(4_200_000, field(9, Buffer.alloc(0)));

test('the limit on fields counts those of nested messages', () => {
  expect(() => decodeExport('Traces', tracesOf(MANY_FIELDS))).toThrow('more than 2000000 fields');
});

test('a long string is one field, whatever its bytes look like', () => {
  const attribute = field(9, field(2, field(1, MANY_FIELDS)));
  const spans = [{ attributes: [{ value: { stringValue: MANY_FIELDS.toString() } }] }];
  expect(decodeExport('Traces', tracesOf(attribute))).toEqual({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
});
