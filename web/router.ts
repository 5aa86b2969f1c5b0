import { useEffect, useState } from 'preact/hooks';
import { type QueryParams, withQuery } from './api.ts';

const part = encodeURIComponent;

export const rolloutPath = (id: string): string => `/rollouts/${part(id)}`;
export const suitePath = (suite: string, page: string, query: QueryParams = {}): string =>
  withQuery(`/suites/${part(suite)}/${page}`, query);

export function navigate(path: string, replace = false): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', path);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** The address of the page. Plain links change it without a reload, unless they lead to the API. */
export function useLocation(): URL {
  const [address, setAddress] = useState(new URL(location.href));
  useEffect(() => {
    const moved = (): void => setAddress(new URL(location.href));
    const clicked = (event: MouseEvent): void => {
      const href = (event.target as Element).closest('a')?.getAttribute('href');
      if (!href || !/^\/(?!api\/|\/)/.test(href) || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)
        return;
      event.preventDefault();
      const samePage = new URL(href, location.href).pathname === location.pathname;
      navigate(href);
      if (samePage) return;
      scrollTo(0, 0);
      document.querySelector('main')?.focus({ preventScroll: true });
    };
    addEventListener('popstate', moved);
    addEventListener('click', clicked);
    return () => {
      removeEventListener('popstate', moved);
      removeEventListener('click', clicked);
    };
  }, []);
  return address;
}
