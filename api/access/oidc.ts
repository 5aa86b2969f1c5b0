import { type ErrorRequestHandler, type Request, Router } from 'express';
import { AuthorizationResponseError } from 'openid-client';
import { z } from 'zod';
import { type IdentityAccount, recordSignIn } from '../../store/access/people.ts';
import { openSession } from '../../store/access/sessions.ts';
import type { Principal } from '../../store/access/tokens.ts';
import { recordAudit } from '../../store/audit.ts';
import type { Database } from '../../store/database.ts';
import { log } from '../../telemetry/log.ts';
import { errorMessage } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import { HttpError } from '../http/endpoint.ts';
import { accountFromClaims } from './account.ts';
import { cookieOf, publicUrlOf } from './browser.ts';
import { type IdentityProvider, identityProvider, SignInAttempt } from './identity-provider.ts';
import type { AccessSettings, OidcSettings } from './settings.ts';

const START_PATH = '/api/session/oidc';
const CALLBACK_PATH = `${START_PATH}/callback`;

// A path on this site. A browser reads "//host" and "/\host" as another site, and strips tabs and line ends before it
// parses a URL.
const LocalPath = z
  .string()
  .max(1000)
  .regex(/^\/(?!\/)[^\\\p{Cc}]*$/u)
  .catch('/');
const PendingSignIn = SignInAttempt.extend({ next: LocalPath });

/**
 * The OIDC sign-in routes. The attempt is kept in a cookie, so any API process can finish a sign-in that another began.
 */
export function oidcRouter(db: Database, settings: AccessSettings): Router {
  const router = Router();
  const configured = settings.oidc && { oidc: settings.oidc, provider: identityProvider(settings.oidc) };
  const requireProvider = (): { oidc: OidcSettings; provider: IdentityProvider } => {
    if (!configured) throw new HttpError(404, 'This server has no identity provider. Sign in with a token.');
    return configured;
  };
  const callbackOf = (request: Request): URL => new URL(CALLBACK_PATH, publicUrlOf(settings, request));

  router.get(START_PATH, async (request, response) => {
    const { url, attempt } = await requireProvider().provider.begin(callbackOf(request));
    const pending = { ...attempt, next: LocalPath.parse(request.query.next) };
    cookieOf(settings, request, 'oidc').set(response, JSON.stringify(pending));
    response.redirect(303, url.href);
  });

  router.get(CALLBACK_PATH, async (request, response) => {
    const { oidc, provider } = requireProvider();
    const cookie = cookieOf(settings, request, 'oidc');
    cookie.clear(response);
    const pending = PendingSignIn.safeParse(parseJson(cookie.value ?? '')).data;
    if (!pending) throw new HttpError(400, 'The sign-in took too long, or began in another browser. Try again.');
    const callbackUrl = callbackOf(request);
    callbackUrl.search = new URL(request.originalUrl, callbackUrl).search;
    const holder = await requireHolder(db, accountFromClaims(await provider.finish(callbackUrl, pending), oidc));
    cookieOf(settings, request, 'session').set(response, await openSession(db, holder, 'oidc'));
    response.redirect(303, pending.next);
  });

  return router.use(START_PATH, redirectWithError);
}

async function requireHolder(db: Database, account: IdentityAccount): Promise<Principal> {
  const { issuer, subject, roles } = account;
  const name = await recordSignIn(db, account);
  if (name && roles.length > 0) return { name, roles };
  const because =
    roles.length > 0
      ? 'Another account has your name on this server. An admin can free it with "changeover people remove".'
      : 'None of your groups has a role on this server. Ask an admin to add you to one.';
  const who = name ?? account.name;
  await recordAudit(db, who, 'session.refuse', who, { issuer, subject, because });
  throw new HttpError(403, because);
}

/**
 * These routes are opened in a browser, so a failure redirects to the dashboard. The identity provider's own message is
 * never shown.
 */
const redirectWithError: ErrorRequestHandler = (error: unknown, _request, response, _next) => {
  let message = 'The sign-in failed. Try again. The server’s log has the cause.';
  if (error instanceof HttpError) message = error.message;
  else {
    if (error instanceof AuthorizationResponseError) message = 'The identity provider did not sign you in.';
    log.warn({ error: errorMessage(error), code: OAuthFailure.safeParse(error).data?.error }, 'a sign-in failed');
  }
  response.redirect(303, `/#error=${encodeURIComponent(message)}`);
};

/** An OAuth error's code, such as invalid_client, tells an operator more than its message does. */
const OAuthFailure = z.object({ error: z.string().max(100) });
