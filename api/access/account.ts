import { z } from 'zod';
import type { IdentityAccount } from '../../store/access/people.ts';
import { SYSTEM_ACTOR } from '../../store/audit.ts';
import { singleLineText } from '../../util/single-line-text.ts';
import { HttpError } from '../http/endpoint.ts';
import type { OidcSettings } from './settings.ts';

export type Claims = Record<string, unknown> & { iss: string; sub: string };

const Groups = z.union([z.array(z.string()), z.string().transform((group) => [group])]).catch([]);
// Some providers send the boolean as text.
const Verified = z.literal([true, 'true']);

/** Approvals are counted by name, so the name must be one that the identity provider has verified. */
export function accountFromClaims(claims: Claims, { nameClaim, groupsClaim, groups }: OidcSettings): IdentityAccount {
  const name = singleLineText(100).safeParse(claims[nameClaim]).data?.toLowerCase();
  if (!name || name === SYSTEM_ACTOR)
    throw new HttpError(
      403,
      `The provider sent no usable "${nameClaim}" claim. Check CHANGEOVER_OIDC_SCOPES and CHANGEOVER_OIDC_NAME_CLAIM.`,
    );
  if (nameClaim === 'email' && !Verified.safeParse(claims.email_verified).success)
    throw new HttpError(403, 'The provider has not verified your email address. Verify it there, and sign in again.');
  const memberOf = Groups.parse(claims[groupsClaim]);
  const roles = groups.flatMap(([role, names]) => (names.some((group) => memberOf.includes(group)) ? role : []));
  return { issuer: claims.iss, subject: claims.sub, name, roles };
}
