import type { Transform } from 'node:stream';
import { brotliDecompressSync, createBrotliDecompress, createUnzip, unzipSync } from 'node:zlib';
import { MAX_REPLY_BYTES } from '../reply.ts';

// Some providers and proxies compress a reply without being asked.

type ContentEncoding = string | string[] | undefined;

interface Codec {
  decode(bytes: Buffer, options: { maxOutputLength: number }): Buffer;
  createStream(): Transform;
}

const ZIP: Codec = { decode: unzipSync, createStream: createUnzip };
const CODECS = new Map<string, Codec>([
  ['gzip', ZIP],
  ['x-gzip', ZIP],
  ['deflate', ZIP],
  ['br', { decode: brotliDecompressSync, createStream: createBrotliDecompress }],
]);

function codecOf(encoding: ContentEncoding): Codec | undefined {
  return encoding ? CODECS.get(String(encoding).trim().toLowerCase()) : undefined;
}

/** Throws if the body is corrupt, or too large once it is decoded. */
export function decodeBody(bytes: Buffer, encoding: ContentEncoding): Buffer {
  return (bytes.length > 0 && codecOf(encoding)?.decode(bytes, { maxOutputLength: MAX_REPLY_BYTES })) || bytes;
}

/** Returns undefined if there is nothing to decode. The caller must limit the size of what comes out. */
export function createDecoder(encoding: ContentEncoding): Transform | undefined {
  return codecOf(encoding)?.createStream();
}
