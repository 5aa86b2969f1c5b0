import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { SessionView } from '../api/access/session.ts';
import { call, messageOf } from './api.ts';
import { Audit } from './pages/audit.tsx';
import { Health } from './pages/health.tsx';
import { Home } from './pages/home.tsx';
import { Models } from './pages/models.tsx';
import { Online } from './pages/online/online.tsx';
import { Labelling } from './pages/review/labelling.tsx';
import { OneConversation, Queue } from './pages/review/queue.tsx';
import { Rollout } from './pages/rollout/rollout.tsx';
import { Rollouts } from './pages/rollouts.tsx';
import { SignIn } from './pages/sign-in.tsx';
import { Start } from './pages/start.tsx';
import { Empty, Guarded, Page } from './parts/layout.tsx';
import { useAddress } from './router.ts';
import { SignedIn } from './session.ts';

const SECTIONS = { '': 'Home', rollouts: 'Rollouts', models: 'Models', audit: 'Audit log' };

function PageAt({ address: { pathname, searchParams: query } }: { address: URL }): VNode {
  const [, section = '', name = '', page = ''] = pathname.split('/').map(decodeURIComponent);
  switch (section === 'suites' ? `suite ${page}` : section) {
    case '':
      return <Home />;
    case 'rollouts':
      return name ? <Rollout id={name} /> : <Rollouts />;
    case 'models':
      return <Models />;
    case 'audit':
      return <Audit query={query} />;
    case 'suite start':
      return <Start suite={name} />;
    case 'suite online':
      return <Online suite={name} query={query} />;
    case 'suite review':
      return <Queue suite={name} from={query.get('from') === 'traffic' ? 'traffic' : 'failures'} />;
    case 'suite conversation':
      return <OneConversation suite={name} id={query.get('id') ?? ''} />;
    case 'suite audit':
    case 'suite calibration':
      return <Labelling suite={name} purpose={page === 'audit' ? 'audit' : 'calibration'} />;
    case 'suite health':
      return <Health suite={name} />;
    default:
      return (
        <Page title="No such page">
          <Empty>
            Nothing is at this address. <a href="/">Go to the home page.</a>
          </Empty>
        </Page>
      );
  }
}

export function App(): VNode | null {
  const address = useAddress();
  const [session, setSession] = useState<SessionView>();
  const [error, setError] = useState<string>();
  useEffect(() => {
    const refresh = (): void =>
      void call<SessionView>('/api/session').then(setSession, (failure: unknown) => {
        setError(messageOf(failure));
        setSession({ user: null, oidc: false });
      });
    // A one-time link and a failed sign-in both come in the fragment, which no log holds.
    const arrive = (): void => {
      const fragment = new URLSearchParams(location.hash.slice(1));
      const link = fragment.get('link');
      if (link || fragment.has('error')) history.replaceState(null, '', location.pathname + location.search);
      setError(fragment.get('error') ?? undefined);
      if (link)
        call('/api/session', { link })
          .catch((failure: unknown) => setError(messageOf(failure)))
          .then(refresh, refresh);
      else refresh();
    };
    arrive();
    addEventListener('signedout', refresh);
    addEventListener('hashchange', arrive);
    return () => {
      removeEventListener('signedout', refresh);
      removeEventListener('hashchange', arrive);
    };
  }, []);

  if (!session) return null;
  const { user } = session;
  if (!user) return <SignIn oidc={session.oidc} problem={error} onSignedIn={setSession} />;
  const current = address.pathname.split('/')[1];
  const signOut = (): void => void call('/api/session/end', {}).finally(() => location.assign('/'));
  return (
    <SignedIn.Provider value={user}>
      <header class="top">
        <a class="brand" href="/">
          <img src="/assets/icon.svg" alt="" width="22" height="22" />
          Changeover
        </a>
        <nav aria-label="Sections">
          {Object.entries(SECTIONS).map(([path, title]) => (
            <a key={path} href={`/${path}`} aria-current={path === current ? 'page' : undefined}>
              {title}
            </a>
          ))}
        </nav>
        <div class="who">
          <span>
            {user.name} <span class="muted">· {user.role}</span>
          </span>
          <button type="button" class="quiet" onClick={signOut}>
            Sign out
          </button>
        </div>
      </header>
      <main tabIndex={-1}>
        <Guarded key={address.pathname}>
          <PageAt address={address} />
        </Guarded>
      </main>
    </SignedIn.Provider>
  );
}
