import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { errorMessage } from '../../util/errors.ts';
import { readJson, readJsonLines } from './json.ts';
import type { Located } from './located.ts';
import type { Problems } from './problems.ts';
import { readYaml } from './yaml.ts';

const MAX_FILE_MB = 256;

const MESSAGE_BY_ERROR_CODE: Record<string, string> = {
  ENOENT: 'there is no such file. Correct the path, or create it.',
  EISDIR: 'is a folder, not a file',
  EACCES: 'this user may not read it',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'is not UTF-8 text. Save it as UTF-8.',
};

/** Reads a user's files. A file that cannot be read is reported to `problems`, and gives undefined or no rows. */
export class ProjectReader {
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
      // Line ends are normalised so that a checkout on Windows gives the same hashes.
      return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
    } catch (error) {
      this.problems.add(
        file,
        MESSAGE_BY_ERROR_CODE[(error as NodeJS.ErrnoException).code ?? ''] ?? errorMessage(error),
      );
      return undefined;
    }
  }

  yaml(file: string): Located | undefined {
    const text = this.text(file);
    return text === undefined ? undefined : readYaml(this.problems, file, text);
  }

  json(file: string): Located | undefined {
    const text = this.text(file);
    return text === undefined ? undefined : readJson(this.problems, file, text);
  }

  jsonLines(file: string): Located[] {
    return readJsonLines(this.problems, file, this.text(file) ?? '');
  }
}
