import { useEffect, useRef, useState } from 'preact/hooks';
import { errorMessage } from '../util/errors.ts';

const REFRESH_MS = 15_000;

export type QueryParams = Record<string, string | number | boolean | null | undefined>;

export function withQuery(path: string, query: QueryParams): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value == null || value === '' ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

/** With a body it is a POST. Rejects with the server's own words. */
export async function fetchJson<T>(path: string, body?: object): Promise<T> {
  const request = body && {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json', 'x-changeover-csrf': '1' },
  };
  const response = await fetch(path, request).catch(() => {
    throw new Error('The server cannot be reached.');
  });
  const answer = (await response.json().catch(() => ({}))) as T & { error?: string; answer?: string };
  if (response.status === 401) dispatchEvent(new Event('signedout'));
  if (!response.ok) throw new Error(answer.error ?? answer.answer ?? `The server answered ${response.status}.`);
  return answer;
}

export interface FetchState<T> {
  /** The last that was loaded, which stays while a refresh fails. */
  value: T | undefined;
  error: string | undefined;
  reload(this: void): void;
}

/** Loads a path, and again every so often while the tab is in view. `everyMs` of 0 loads it once. */
export function useFetch<T>(path: string, everyMs = REFRESH_MS): FetchState<T> {
  const [state, setState] = useState<{ path: string; value?: T; error?: string }>({ path });
  const reload = useRef(() => {});
  useEffect(() => {
    let [asked, timer] = [0, 0];
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      const mine = ++asked;
      const result = await fetchJson<T>(path).then(
        (value) => ({ value, error: undefined }),
        (error: unknown) => ({ error: errorMessage(error) }),
      );
      // A slow answer must not replace a newer one.
      if (mine !== asked) return;
      setState((before) => ({ ...(before.path === path && before), path, ...result }));
      if (everyMs > 0) timer = window.setTimeout(refresh, everyMs);
    };
    const refresh = (): void => void (everyMs > 0 && !document.hidden && load());
    reload.current = () => void load();
    reload.current();
    document.addEventListener('visibilitychange', refresh);
    return () => {
      asked = Number.NaN;
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', refresh);
    };
  }, [path, everyMs]);
  const { value, error } = state.path === path ? state : { value: undefined, error: undefined };
  return { value, error, reload: () => reload.current() };
}

export interface AsyncAction {
  busy: boolean;
  error: string | undefined;
  /** Does nothing while earlier work is under way, so a double click or a held key acts once. */
  run(this: void, work: () => Promise<unknown>): void;
}

export function useAsyncAction(): AsyncAction {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const running = useRef(false);
  return {
    busy: state.busy,
    error: state.error,
    run(work) {
      if (running.current) return;
      running.current = true;
      setState({ busy: true });
      const end = (error?: string): void => {
        running.current = false;
        setState({ busy: false, error });
      };
      work().then(
        () => end(),
        (error: unknown) => end(errorMessage(error)),
      );
    },
  };
}
