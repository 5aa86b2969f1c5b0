import { useEffect, useState } from 'preact/hooks';
import { type QueryParams, withQuery } from './api.ts';

export const rolloutPath = (id: string): string => `/rollouts/${encodeURIComponent(id)}`;
export const suitePath = (suite: string, page: string, query: QueryParams = {}): string =>
  withQuery(`/suites/${encodeURIComponent(suite)}/${page}`, query);

export function navigate(path: string, replace = false): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', path);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** The current URL. It also intercepts clicks on links within the dashboard, so that they navigate without a reload. */
export function useLocation(): URL {
  const [address, setAddress] = useState(new URL(location.href));
  useEffect(() => {
    const onPopState = (): void => setAddress(new URL(location.href));
    const onClick = (event: MouseEvent): void => {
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
    addEventListener('popstate', onPopState);
    addEventListener('click', onClick);
    return () => {
      removeEventListener('popstate', onPopState);
      removeEventListener('click', onClick);
    };
  }, []);
  return address;
}
