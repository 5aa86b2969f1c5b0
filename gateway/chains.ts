import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { type Release, shareState } from '../models/release.ts';
import { type Assignment, liveCanary, type Route } from '../models/route.ts';
import type { Database } from '../store/database.ts';
import { findLink, type Link } from '../store/links.ts';

/** Another gateway may have answered a moment ago, and be about to store its link. */
const WAIT = { totalMs: 500, betweenMs: 50 };

/** A Responses request can leave its history with the provider. This remembers which release holds it. */
export class Chains {
  readonly #db: Database;
  readonly #recent = new LRUCache<string, Link<Release>>({ max: 100_000 });

  constructor(db: Database) {
    this.#db = db;
  }

  remember(suite: string, ids: string[], link: Link<Release>): void {
    for (const id of ids) this.#recent.set(`${suite}\n${id}`, link);
  }

  /** Undefined for a chain that began before the app used the gateway, or when the database is away. */
  async find(suite: string, id: string): Promise<Link<Release> | undefined> {
    return (
      this.#recent.get(`${suite}\n${id}`) ?? Promise.race([this.#stored(suite, id), sleep(WAIT.totalMs, undefined)])
    );
  }

  async #stored(suite: string, id: string): Promise<Link<Release> | undefined> {
    for (let waited = 0; waited < WAIT.totalMs; waited += WAIT.betweenMs) {
      const link = await findLink(this.#db, suite, id).catch(() => undefined);
      if (link) return link;
      await sleep(WAIT.betweenMs);
    }
    return undefined;
  }
}

/**
 * A chain stays on its release while that is on the route. After a switch or a rollback it moves to the baseline, unless
 * the baseline's provider does not have its history: then it ends where it began.
 */
export function continuation(route: Route, link: Link<Release> | undefined, now: number): Assignment {
  const { baseline } = route;
  const canary = liveCanary(route, now);
  if (!link) return { arm: 'baseline', release: baseline };
  const rolloutId = link.rolloutId === canary?.rolloutId ? link.rolloutId : undefined;
  if (canary && link.release.id === canary.candidate.id)
    return { arm: 'candidate', release: canary.candidate, rolloutId };
  return shareState(link.release, baseline)
    ? { arm: 'baseline', release: baseline, rolloutId }
    : { arm: link.arm, release: link.release };
}
