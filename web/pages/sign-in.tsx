import type { VNode } from 'preact';
import type { SessionView } from '../../api/access/session.ts';
import { call, useWork, withQuery } from '../api.ts';
import { Action, Field, fieldsOf } from '../parts/controls.tsx';
import { Note, Page } from '../parts/layout.tsx';

export function SignIn({
  oidc,
  problem,
  onSignedIn,
}: {
  oidc: boolean;
  problem?: string;
  onSignedIn: (session: SessionView) => void;
}): VNode {
  const { error = problem, run } = useWork();
  return (
    <main class="gate card stack">
      <img src="/assets/icon.svg" alt="" width="36" height="36" />
      <Page title="Sign in to Changeover">
        {error && <Note tone="bad">{error}</Note>}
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
            const { token } = fieldsOf(event.currentTarget);
            run(() => call<SessionView>('/api/session', { token }).then(onSignedIn));
          }}
        >
          <Field label="Token">
            <input name="token" type="password" required autocomplete="current-password" />
          </Field>
          <Action kind={oidc ? undefined : 'primary'}>Sign in with a token</Action>
        </form>
        <p class="muted small">
          An admin can give you a token. On your own machine, <code>changeover open</code> prints a link that signs you
          in.
        </p>
      </Page>
    </main>
  );
}
