import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { StoredResponseLink } from '../../store/traffic/response-links.ts';
import type { Loss } from '../../store/traffic/stats.ts';
import { log } from '../../telemetry/log.ts';
import type { MergedConversation } from '../../traffic/storage/format-1.ts';
import type { PackedCall } from '../../traffic/storage/packed.ts';
import { writeAtomically } from '../../util/write-atomically.ts';

/** Raise it when a batch changes shape. */
const FORMAT = 2;
/** A newer draft may be that of another gateway with the same folder. */
const WRITING_MS = 60_000;

/** What is written to the database in one go. All of it is redacted. */
export interface WriteBatch {
  calls: PackedCall[];
  links: StoredResponseLink[];
  losses: Loss[];
}

/** A file of format 1 has `conversations` in place of calls. */
export type SpooledBatch = WriteBatch | (Omit<WriteBatch, 'calls'> & { conversations: MergedConversation[] });

/** Batches that wait on disk for the database, a file each. */
export class Spool {
  readonly #folder: string;
  readonly #limit: number;
  /** Each file with its size, oldest first. */
  readonly #files = new Map<string, number>();
  #bytes = 0;

  constructor(folder: string, limit: number) {
    this.#folder = folder;
    this.#limit = limit;
    const names = existsSync(folder) ? readdirSync(folder) : [];
    for (const file of names.sort().map((name) => join(folder, name))) {
      const { size = 0, mtimeMs = 0 } = statSync(file, { throwIfNoEntry: false }) ?? {};
      if (file.endsWith('.json')) this.#note(file, size);
      // What a crash left half written would outlive retention.
      else if (file.endsWith('.draft'))
        setTimeout(() => void rm(file).catch(() => {}), Math.max(0, mtimeMs + WRITING_MS - Date.now())).unref();
    }
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Returns false if there is no room, under the limit or on the disk. */
  async add(batch: WriteBatch): Promise<boolean> {
    const text = JSON.stringify({ format: FORMAT, ...batch });
    const size = Buffer.byteLength(text);
    if (batch.calls.length > 0 && this.#bytes + size > this.#limit) return false;
    const file = join(this.#folder, `${Date.now()}-${randomUUID()}.json`);
    return writeAtomically(file, text).then(
      () => this.#note(file, size),
      () => false,
    );
  }

  /** A file goes only once `store` has taken it. Storing a batch twice is harmless. */
  async drain(store: (batch: SpooledBatch) => Promise<void>, until: () => boolean): Promise<void> {
    for (const [file, size] of this.#files) {
      if (until()) return;
      const batch = await batchIn(file);
      if (batch) await store(batch).then(() => rm(file, { force: true }));
      this.#files.delete(file);
      this.#bytes -= size;
    }
  }

  #note(file: string, size: number): true {
    this.#files.set(file, size);
    this.#bytes += size;
    return true;
  }
}

/** Undefined for a file that this gateway will never store, which stays. Throws if reading it may work later. */
async function batchIn(file: string): Promise<SpooledBatch | undefined> {
  try {
    const batch = JSON.parse(await readFile(file, 'utf8')) as SpooledBatch & { format: number };
    if (batch.format <= FORMAT) return batch;
    log.warn({ file }, 'left a spool file for the newer gateway that wrote it');
  } catch (error) {
    if (error instanceof SyntaxError) log.error({ file }, 'left a damaged spool file');
    // If it is gone, another gateway with the same folder has taken it.
    else if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
  return undefined;
}
