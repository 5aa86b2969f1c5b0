import * as client from 'openid-client';
import { z } from 'zod';
import { type Claims, neededClaims } from './account.ts';
import type { OidcSettings } from './settings.ts';

const TIMEOUT_SECONDS = 10;

/** The random values that tie the identity provider's response to the browser that began the sign-in. */
export const SignInAttempt = z.object({
  state: z.string().min(1),
  nonce: z.string().min(1),
  verifier: z.string().min(1),
});
export type SignInAttempt = z.infer<typeof SignInAttempt>;

export interface IdentityProvider {
  begin(callback: URL): Promise<{ url: URL; attempt: SignInAttempt }>;
  /** `answer` is the callback's URL, with the query that the provider gave it. */
  finish(callbackUrl: URL, attempt: SignInAttempt): Promise<Claims>;
}

/**
 * The authorization code flow. Discovery waits for the first sign-in, so that the API can start while the identity
 * provider is down.
 */
export function identityProvider(settings: OidcSettings): IdentityProvider {
  const { clientId, clientSecret, scopes } = settings;
  const issuer = new URL(settings.issuer);
  let discovered: client.Configuration | undefined;
  const discover = async (): Promise<client.Configuration> =>
    (discovered ??= await client.discovery(issuer, clientId, clientSecret, undefined, {
      timeout: TIMEOUT_SECONDS,
      // The settings allow an http issuer only on loopback.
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

    async finish(callbackUrl, { state, nonce, verifier }) {
      const config = await discover();
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(config, callbackUrl, checks);
      // With a nonce expected, the grant fails unless there is an ID token.
      const claims = tokens.claims() as client.IDToken;
      const isComplete = neededClaims(settings).every((claim) => claim in claims);
      if (isComplete || !config.serverMetadata().userinfo_endpoint) return claims;
      // OIDC lets a provider leave claims out of the ID token and serve them from the userinfo endpoint.
      const info = await client.fetchUserInfo(config, tokens.access_token, claims.sub);
      // The ID token's `email_verified` is about its own address.
      const otherAddress = info.email !== undefined && info.email !== claims.email;
      return { ...claims, ...(otherAddress && { email_verified: undefined }), ...info, iss: claims.iss };
    },
  };
}
