import { expect, test } from 'vitest';
import { accountFromClaims } from '../../../api/access/account.ts';
import { accessSettings, type OidcSettings } from '../../../api/access/settings.ts';

const settingsOf = (issuer: string, more: object = {}) =>
  accessSettings({
    CHANGEOVER_OIDC_ISSUER: issuer,
    CHANGEOVER_OIDC_CLIENT_ID: 'a',
    CHANGEOVER_OIDC_ADMIN_GROUPS: 'ana@example.com, ana@gmail.com',
    CHANGEOVER_OIDC_GROUPS_CLAIM: 'email',
    ...more,
  }).oidc as OidcSettings;

test.for(['common', 'organizations', 'consumers', 'Common', '%63ommon', '{tenantid}'])(
  "Entra's issuer for every tenant, %s, is refused",
  (tenant) => {
    expect(() => settingsOf(`https://login.microsoftonline.com/${tenant}/v2.0`)).toThrow('must name your tenant');
  },
);

test.for(['aaaabbbb-0000-cccc-1111-dddd2222eeee', 'example.onmicrosoft.com'])(
  "Entra's tenant %s is taken",
  (tenant) => {
    expect(settingsOf(`https://login.microsoftonline.com/${tenant}/v2.0`).issuer).toContain(tenant);
  },
);

test.for(['hd', 'hd=', '=example.com'])('the required claim %j is refused', (text) => {
  expect(() => settingsOf('https://id.example.com', { CHANGEOVER_OIDC_REQUIRED_CLAIMS: text })).toThrow(
    'CHANGEOVER_OIDC_REQUIRED_CLAIMS must be',
  );
});

const GOOGLE = 'https://accounts.google.com';

function rolesAtGoogle(claims: object, more?: object) {
  try {
    return accountFromClaims({ iss: GOOGLE, sub: '1', email_verified: true, ...claims }, settingsOf(GOOGLE, more))
      .roles;
  } catch {
    return 'refused';
  }
}

test.for([
  [{ email: 'ana@example.com', hd: 'example.com' }, ['admin']],
  [{ email: 'ana@gmail.com' }, ['admin']],
  [{ email: 'ana@example.com' }, 'refused'],
] as const)('with no required claim, Google vouches only for an address that it hosts: %j', ([claims, roles]) => {
  expect(rolesAtGoogle(claims)).toEqual(roles);
});

test.for([
  [{ hd: 'example.org', level: 2 }, ['admin']],
  [{ hd: 'example.org', level: 3 }, 'refused'],
  [{ hd: 'example.net', level: 2 }, 'refused'],
] as const)('each required claim must have one of its values: %j', ([claims, roles]) => {
  const required = { CHANGEOVER_OIDC_REQUIRED_CLAIMS: 'hd=example.com, hd=example.org, level=2' };
  expect(rolesAtGoogle({ email: 'ana@example.com', ...claims }, required)).toEqual(roles);
});
