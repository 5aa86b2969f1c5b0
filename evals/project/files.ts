import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import { messageOf } from '../../models/errors.ts';
import type { Located, Problems } from './problems.ts';

const MAX_FILE_MB = 256;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'is a folder, not a file',
  EACCES: 'this user may not read it',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'is not UTF-8 text. Save it as UTF-8.',
};

/** Reads a user's files. What cannot be read is added to `problems`, and gives undefined or no rows. */
export class Files {
  readonly root: string;
  readonly problems: Problems;

  constructor(root: string, problems: Problems) {
    this.root = root;
    this.problems = problems;
  }

  text(file: string): string | undefined {
    try {
      const path = resolve(this.root, file);
      if (statSync(path).size > MAX_FILE_MB * 2 ** 20) throw new Error(`is over the limit of ${MAX_FILE_MB} MB`);
      const bytes = readFileSync(path);
      // Line ends are levelled so that a checkout on Windows gives the same hashes.
      return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
    } catch (error) {
      this.problems.add(file, CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error));
      return undefined;
    }
  }

  yaml(file: string): Located | undefined {
    const text = this.text(file);
    if (text === undefined) return undefined;
    const lineCounter = new LineCounter();
    const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
    const line = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
    const [broken] = document.errors;
    if (broken) {
      this.problems.add(line(broken.pos[0]), `is not valid YAML: ${broken.message}`);
      return undefined;
    }
    const place = (path: PropertyKey[]): string => {
      if (path.length === 0) return file;
      const parent = document.getIn(path.slice(0, -1), true);
      const node = isMap(parent)
        ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
        : document.getIn(path, true);
      return isNode(node) && node.range ? line(node.range[0]) : place(path.slice(0, -1));
    };
    try {
      return { value: document.toJS() as unknown, place };
    } catch (error) {
      this.problems.add(file, `is not valid YAML: ${messageOf(error)}`);
      return undefined;
    }
  }

  json(file: string): Located | undefined {
    const text = this.text(file);
    return text === undefined ? undefined : this.#parseJson(text, file);
  }

  jsonLines(file: string): Located[] {
    const lines = this.text(file)?.split('\n') ?? [];
    return lines.flatMap((line, at) => (line.trim() && this.#parseJson(line, `${file}:${at + 1}`)) || []);
  }

  #parseJson(text: string, place: string): Located | undefined {
    try {
      return { value: JSON.parse(text) as unknown, place: () => place };
    } catch (error) {
      this.problems.add(place, `is not valid JSON: ${messageOf(error)}`);
      return undefined;
    }
  }
}
