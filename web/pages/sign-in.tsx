import type { VNode } from 'preact';
import type { SessionView } from '../../api/access/session.ts';
import { fetchJson, useAsyncAction, withQuery } from '../api.ts';
import { Button, Field, formValues } from '../components/controls.tsx';
import { Callout, Page } from '../components/layout.tsx';

export function SignInPage({
  oidc,
  problem,
  onSignedIn,
}: {
  oidc: boolean;
  problem?: string;
  onSignedIn: (session: SessionView) => void;
}): VNode {
  const { error = problem, run } = useAsyncAction();
  return (
    <main class="gate card stack">
      <img src="/assets/icon.svg" alt="" width="36" height="36" />
      <Page title="Sign in to Changeover">
        {error && <Callout tone="bad">{error}</Callout>}
        {oidc && (
          <a
            class="button primary"
            href={withQuery('/api/session/oidc', { next: location.pathname + location.search })}
          >
            Sign in with your organisation
          </a>
        )}
        <form
          class="stack"
          onSubmit={(event) => {
            event.preventDefault();
            const { token } = formValues(event.currentTarget);
            run(() => fetchJson<SessionView>('/api/session', { token }).then(onSignedIn));
          }}
        >
          <Field label="Token">
            <input name="token" type="password" required autocomplete="current-password" />
          </Field>
          <Button kind={oidc ? undefined : 'primary'}>Sign in with a token</Button>
        </form>
        <p class="muted small">
          An admin can give you a token. On your own machine, <code>changeover open</code> prints a link that signs you
          in.
        </p>
      </Page>
    </main>
  );
}
