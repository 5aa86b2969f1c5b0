import { durationMs } from '../project/schema/config.ts';
import type { Database } from '../store/database.ts';
import { appliedConfigs } from '../store/suites/suites.ts';
import { deleteTrafficBefore } from '../store/traffic/deletion.ts';
import { attachTraceSignals } from '../store/traffic/signals.ts';
import { deleteSpansBefore } from '../store/traffic/spans.ts';
import { type BackgroundLoop, startLoop } from './background-loop.ts';

const EVERY_MS = 10_000;
/** How long a span is kept while it waits for its parent or its content. */
const SPANS_KEPT_MS = 86_400_000;

/**
 * Deletes traffic that is past its retention. It runs often, so that each round is small, and without Temporal, so that
 * an outage there cannot keep data too long.
 */
export function startRetention(db: Database): BackgroundLoop {
  return startLoop('delete old traffic', EVERY_MS, async () => {
    await deleteSpansBefore(db, new Date(Date.now() - SPANS_KEPT_MS));
    for (const { suite, traffic } of await appliedConfigs(db)) {
      await attachTraceSignals(db, suite);
      await deleteTrafficBefore(db, suite, new Date(Math.max(0, Date.now() - durationMs(traffic.retention))));
    }
  });
}
