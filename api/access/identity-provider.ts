import * as client from 'openid-client';
import { z } from 'zod';
import type { Claims } from './account.ts';
import type { OidcSettings } from './settings.ts';

const TIMEOUT_SECONDS = 10;

/** What ties the provider's answer to the browser that asked. */
export const SignInAttempt = z.object({
  state: z.string().min(1),
  nonce: z.string().min(1),
  verifier: z.string().min(1),
});
export type SignInAttempt = z.infer<typeof SignInAttempt>;

export interface IdentityProvider {
  begin(callback: URL): Promise<{ url: URL; attempt: SignInAttempt }>;
  /** `answer` is the callback's URL, with the query that the provider gave it. */
  finish(answer: URL, attempt: SignInAttempt): Promise<Claims>;
}

/** The authorization code flow. The provider is first asked at a sign-in, so the API starts while it is away. */
export function identityProvider(settings: OidcSettings): IdentityProvider {
  const { clientId, clientSecret, scopes, nameClaim, groupsClaim } = settings;
  const issuer = new URL(settings.issuer);
  let discovered: client.Configuration | undefined;
  const discover = async (): Promise<client.Configuration> =>
    (discovered ??= await client.discovery(issuer, clientId, clientSecret, undefined, {
      timeout: TIMEOUT_SECONDS,
      // The settings allow http on loopback alone.
      execute: issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [],
    }));

  return {
    async begin(callback) {
      const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
      const url = client.buildAuthorizationUrl(await discover(), {
        redirect_uri: callback.href,
        scope: scopes,
        state,
        nonce,
        code_challenge: await client.calculatePKCECodeChallenge(verifier),
        code_challenge_method: 'S256',
      });
      return { url, attempt: { state, nonce, verifier } };
    },

    async finish(answer, { state, nonce, verifier }) {
      const config = await discover();
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(config, answer, checks);
      // With a nonce expected, the grant fails unless there is an ID token.
      const claims = tokens.claims() as client.IDToken;
      const needed = [nameClaim, groupsClaim, ...(nameClaim === 'email' ? ['email_verified'] : [])];
      if (needed.every((claim) => claim in claims) || !config.serverMetadata().userinfo_endpoint) return claims;
      // The standard lets a provider keep claims out of the ID token, and give them here.
      return { ...claims, ...(await client.fetchUserInfo(config, tokens.access_token, claims.sub)), iss: claims.iss };
    },
  };
}
