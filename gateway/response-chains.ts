import { setTimeout as sleep } from 'node:timers/promises';
import DataLoader from 'dataloader';
import { LRUCache } from 'lru-cache';
import type { Release } from '../providers/release.ts';
import type { Database } from '../store/database.ts';
import {
  type FoundLink,
  findLinkedIds,
  findResponseLink,
  type ResponseLink,
  type StoredResponseLink,
  saveResponseLinks,
} from '../store/traffic/response-links.ts';

/**
 * Lookups are retried, since a streamed reply's link is stored just after its last event, and the app may already have
 * acted on that.
 */
const LOOKUP = { times: 10, betweenMs: 50 };
/** How long a request waits for the database. After a timeout, requests wait only briefly until it answers again. */
const DATABASE_TIMEOUT_MS = 2000;

/**
 * A Responses request can leave its history with the provider. This remembers which release holds each such history,
 * and which made each tool call.
 */
export class ResponseChains {
  readonly #db: Database;
  readonly #recent = new LRUCache<string, FoundLink>({ max: 100_000 });
  readonly #saves: DataLoader<StoredResponseLink[], true>;
  #databaseDown = false;

  constructor(db: Database) {
    this.#db = db;
    // One write at a time. Links that arrive meanwhile share the next, so a busy gateway makes few commits.
    let writing: Promise<unknown> = Promise.resolve();
    const write = (batch: readonly StoredResponseLink[][]): Promise<true[]> => {
      const written = saveResponseLinks(db, batch.flat());
      writing = written.catch(() => {});
      return written.then(() => batch.map(() => true));
    };
    this.#saves = new DataLoader(write, {
      cache: false,
      batchScheduleFn: (dispatch) => void writing.then(() => setImmediate(dispatch)),
    });
  }

  /** Whether the last query failed or timed out. */
  get databaseDown(): boolean {
    return this.#databaseDown;
  }

  /** Remembers a link in this process only, and returns it to be stored. */
  rememberHere(suite: string, id: string, link: ResponseLink<Release>): StoredResponseLink {
    this.#recent.set(`${suite}\n${id}`, { ...link, suite });
    return { ...link, suite, id, release: link.release.id };
  }

  /**
   * Resolves with undefined once the links are stored. If the database is unavailable, it returns them to be stored
   * later.
   */
  async remember(suite: string, ids: string[], link: ResponseLink<Release>): Promise<StoredResponseLink[] | undefined> {
    const links = ids.map((id) => this.rememberHere(suite, id, link));
    return (await this.#withTimeout(this.#saves.load(links))) ? undefined : links;
  }

  /** Returns undefined for a chain that began before the app used the gateway, or when the database is unavailable. */
  async find(suites: string[], id: string, times = LOOKUP.times): Promise<FoundLink | undefined> {
    if (suites.length === 0) return undefined;
    let link = suites.map((suite) => this.#recent.get(`${suite}\n${id}`)).find(Boolean);
    for (let tries = 0; !link && tries < times; tries++) {
      if (tries > 0) await sleep(LOOKUP.betweenMs);
      link = await this.#withTimeout(findResponseLink(this.#db, suites, id));
      if (this.#databaseDown) break;
    }
    return link;
  }

  /** Returns the ids that none of the suites is known to have a link for, with one query at most. */
  async unlinked(suites: string[], ids: string[]): Promise<string[]> {
    const unseen = ids.filter((id) => !suites.some((suite) => this.#recent.has(`${suite}\n${id}`)));
    if (unseen.length === 0 || suites.length === 0) return unseen;
    const linked = new Set(await this.#withTimeout(findLinkedIds(this.#db, suites, unseen)));
    return unseen.filter((id) => !linked.has(id));
  }

  #withTimeout<T>(query: Promise<T>): Promise<T | undefined> {
    return new Promise((resolve) => {
      const settle = (down: boolean, answer?: T): void => {
        clearTimeout(timer);
        this.#databaseDown = down;
        resolve(answer);
      };
      const timer = setTimeout(settle, this.#databaseDown ? LOOKUP.betweenMs : DATABASE_TIMEOUT_MS, true);
      query.then(
        (answer) => settle(false, answer),
        () => settle(true),
      );
    });
  }
}
