import { z } from 'zod';
import type { IdentityAccount } from '../../store/access/people.ts';
import { SYSTEM_ACTOR } from '../../store/audit.ts';
import { groupBy } from '../../util/lists.ts';
import { singleLineText } from '../../util/single-line-text.ts';
import { HttpError } from '../http/endpoint.ts';
import type { OidcSettings } from './settings.ts';

export type Claims = Record<string, unknown> & { iss: string; sub: string };

const Groups = z.union([z.array(z.string()), z.string().transform((group) => [group])]).catch([]);
// Some providers send the boolean as text.
const Verified = z.literal([true, 'true']);
const Scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const GOOGLE = 'https://accounts.google.com';

const usesEmail = ({ nameClaim, groupsClaims }: OidcSettings): boolean =>
  [nameClaim, ...groupsClaims].includes('email');

/** Every claim that the settings read. */
export function neededClaims(settings: OidcSettings): string[] {
  const { nameClaim, groupsClaims, requiredClaims } = settings;
  const required = requiredClaims.map(({ claim }) => claim);
  return [nameClaim, ...groupsClaims, ...required, ...(usesEmail(settings) ? ['email_verified'] : [])];
}

/** Approvals are counted by name, so the name must be one that the identity provider has verified. */
export function accountFromClaims(claims: Claims, settings: OidcSettings): IdentityAccount {
  const { nameClaim, groupsClaims, groups } = settings;
  requireClaims(claims, settings);
  const name = singleLineText(100).safeParse(claims[nameClaim]).data?.toLowerCase();
  if (!name || name === SYSTEM_ACTOR)
    throw new HttpError(
      403,
      `The provider sent no usable "${nameClaim}" claim. Check CHANGEOVER_OIDC_SCOPES and CHANGEOVER_OIDC_NAME_CLAIM.`,
    );
  if (usesEmail(settings)) requireVerifiedEmail(claims);
  const memberOf = groupsClaims.flatMap((claim) => Groups.parse(claims[claim]));
  const roles = groups.flatMap(([role, names]) => (names.some((group) => memberOf.includes(group)) ? role : []));
  return { issuer: claims.iss, subject: claims.sub, name, roles };
}

function requireClaims(claims: Claims, { requiredClaims }: OidcSettings): void {
  for (const [claim, allowed] of groupBy(requiredClaims, (required) => required.claim)) {
    const sent = Scalar.safeParse(claims[claim]).data;
    if (!allowed.some(({ value }) => value === sent))
      throw new HttpError(
        403,
        `This account's "${claim}" claim is ${sent === undefined ? 'missing' : 'not allowed here'}. Sign in with another account, or ask an admin to check CHANGEOVER_OIDC_REQUIRED_CLAIMS.`,
      );
  }
}

function requireVerifiedEmail({ iss, email, email_verified: verified, hd }: Claims): void {
  if (verified === undefined)
    throw new HttpError(
      403,
      'Your email address is not verified: the provider sent no "email_verified" claim. An admin can choose another claim with CHANGEOVER_OIDC_NAME_CLAIM or CHANGEOVER_OIDC_GROUPS_CLAIM.',
    );
  if (!Verified.safeParse(verified).success)
    throw new HttpError(403, 'The provider has not verified your email address. Verify it there, and sign in again.');
  // Google verified an address that it does not host only once, and it may have changed hands since.
  if (iss === GOOGLE && !hd && !/@(gmail|googlemail)\.com$/i.test(String(email)))
    throw new HttpError(403, 'Google does not host your email address. Sign in with a Workspace or Gmail account.');
}
