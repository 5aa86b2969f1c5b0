import type { Conversation } from '../models/conversation.ts';
import { merge } from '../models/merge.ts';
import type { Redactor } from '../models/redaction/redactor.ts';
import { repeat } from '../runtime/repeat.ts';
import { saveConversations } from '../store/conversations.ts';
import type { Database } from '../store/database.ts';
import { log } from '../telemetry/log.ts';
import { conversationOf, type Exchange } from './capture.ts';

const FLUSH_MS = 100;
const BATCH = 500;
const MAX_WAITING_BYTES = 128 * 2 ** 20;

export interface Recorder {
  record(exchange: Exchange, redactor: Redactor, bytes: number): void;
  stop(): Promise<void>;
}

/** Stores conversations behind the replies. While the database is away they wait in memory, up to a limit. */
export function startRecorder(db: Database): Recorder {
  const waiting: { conversation: Conversation; bytes: number }[] = [];
  let waitingBytes = 0;
  let dropped = 0;

  const flushing = repeat('store conversations', FLUSH_MS, async () => {
    while (waiting.length > 0) {
      const batch = waiting.slice(0, BATCH);
      await saveConversations(
        db,
        batch.map(({ conversation }) => conversation),
        merge,
      );
      for (const { bytes } of waiting.splice(0, batch.length)) waitingBytes -= bytes;
    }
    if (dropped > 0) log.warn({ dropped }, 'served requests that could not be stored');
    dropped = 0;
  });

  return {
    record(exchange, redactor, bytes) {
      try {
        if (waitingBytes + bytes > MAX_WAITING_BYTES) throw new RangeError('full');
        waiting.push({ conversation: conversationOf(exchange, redactor), bytes });
        waitingBytes += bytes;
      } catch {
        dropped++;
      }
    },
    async stop() {
      await flushing.now();
      await flushing.stop();
    },
  };
}
