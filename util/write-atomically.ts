import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

/** For its owner alone, and renamed into place, so that neither a reader nor a crash ever leaves half of it. */
export async function writeAtomically(file: string, text: string): Promise<void> {
  const draft = `${file}.${process.pid}.draft`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(draft, text, { mode: 0o600, flush: true });
  await rename(draft, file);
}
