import { isUtf8 } from 'node:buffer';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { InputError } from '../../util/errors.ts';

/** Reads a file with its byte-order mark and line ends intact. Returns an empty string if there is no such file. */
export function readRawText(path: string): string {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
  if (!isUtf8(bytes)) throw new InputError(`${path}: only UTF-8 files can be changed. Save it as UTF-8.`);
  return bytes.toString();
}

export function jsonLinesOf(rows: object[], lineEnd = '\n'): string {
  return rows.map((row) => JSON.stringify(row) + lineEnd).join('');
}

/** Appends and does not rewrite, so that two commands that run at once both keep their rows. */
export function appendRows(path: string, rows: object[]): void {
  if (rows.length === 0) return;
  const before = readRawText(path);
  const lineEnd = before.includes('\r\n') ? '\r\n' : '\n';
  mkdirSync(dirname(path), { recursive: true });
  try {
    appendFileSync(path, (before === '' || before.endsWith('\n') ? '' : lineEnd) + jsonLinesOf(rows, lineEnd), {
      flush: true,
    });
  } catch (error) {
    // A full disk would leave half a row.
    if ((error as NodeJS.ErrnoException).code === 'ENOSPC') truncateSync(path, Buffer.byteLength(before));
    throw error;
  }
}

/** Replaces a file atomically. Throws if the file no longer holds `before`. */
export function replaceFile(path: string, before: string, after: string): void {
  const exists = existsSync(path);
  const target = exists ? realpathSync(path) : path;
  const temporary = `${target}.${process.pid}.tmp`;
  mkdirSync(dirname(target), { recursive: true });
  try {
    writeFileSync(temporary, after, { flush: true, mode: exists ? statSync(target).mode : undefined });
    if (readRawText(target) !== before) throw new InputError(`${path} changed meanwhile. Run the command again.`);
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}
