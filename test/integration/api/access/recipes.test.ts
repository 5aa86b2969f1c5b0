import { readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { accessSettings } from '../../../../api/access/settings.ts';
import { startIdentityProvider } from '../../../support/oidc.ts';
import { failure, type Server, signInAt, startServer } from './server.ts';

const MANUAL = readFileSync(new URL('../../../../docs/access.md', import.meta.url), 'utf8');

/** The variables in the manual under this heading. */
function recipe(heading: string) {
  return parseEnv(new RegExp(`### ${heading}\n[^]*?\`\`\`sh\n([^]*?)\`\`\``).exec(MANUAL)?.[1] ?? '');
}

let server: Server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

/** Signs in once, with the local provider in the real one's place. Gives the user, or why there is none. */
async function signIn(env: object, claims: Record<string, unknown>, userinfo: string[]) {
  const idp = await startIdentityProvider({ inIdToken: true, userinfo });
  onTestFinished(idp.close);
  idp.accounts.someone = claims;
  const url = await server.another(accessSettings({ ...env, ...idp.client }));
  const browser = await signInAt(url, 'someone');
  return (await browser.user()) ?? failure(browser.landed);
}

describe('Microsoft Entra ID', () => {
  const tid = 'aaaabbbb-0000-cccc-1111-dddd2222eeee';
  const env = recipe('Microsoft Entra ID');
  const member = (name: string) => ({
    ver: '2.0',
    tid,
    oid: '00000000-0000-0000-66f3-3332eca7ea81',
    name,
    email: `${name}@mail.example`,
    preferred_username: `${name}@example.com`,
    upn: `${name}@example.com`,
    acct: 0,
    roles: ['Approver'],
  });
  const attempt = (claims: Record<string, unknown>, change: object = {}) =>
    signIn({ ...env, ...change }, claims, ['name', 'email']);

  test('a member gets their app role, under their principal name', async () => {
    expect(await attempt(member('Ana'))).toMatchObject({ name: 'ana@example.com', role: 'approver' });
  });

  test.for([
    ['a member with no app role', { roles: undefined }, {}, 'None of your groups'],
    ['a guest from another tenant', { acct: 1, idp: 'https://sts.windows.net/another-tenant/' }, {}, '"acct"'],
    ['a token that does not say whether it is a guest', { acct: undefined }, {}, '"acct"'],
    ['an email as the name', {}, { CHANGEOVER_OIDC_NAME_CLAIM: 'email' }, 'CHANGEOVER_OIDC_NAME_CLAIM'],
    [
      'an email as the group',
      { email: 'boss@example.com' },
      { CHANGEOVER_OIDC_GROUPS_CLAIM: 'email', CHANGEOVER_OIDC_ADMIN_GROUPS: 'boss@example.com' },
      'not verified',
    ],
  ] as const)('%s gets no role', async ([, claims, change, message]) => {
    expect(await attempt({ ...member('refused'), ...claims }, change)).toEqual(expect.stringContaining(message));
  });
});

describe('Google', () => {
  const employee = (name: string) => ({ email: `${name}@example.com`, email_verified: true, hd: 'example.com', name });
  const attempt = (claims: Record<string, unknown>) => signIn(recipe('Google'), claims, Object.keys(claims));

  test.for([
    ['root', 'admin'],
    ['colleague', 'viewer'],
  ])('%s is %s', async ([name, role]) => {
    expect(await attempt(employee(name))).toMatchObject({ name: `${name}@example.com`, role });
  });

  test.for([
    ['an address that is not verified', { email_verified: false }, 'not verified'],
    ["a personal account under the company's address", { hd: undefined }, '"hd"'],
    ['an account of another Workspace', { hd: 'other.example' }, '"hd"'],
  ] as const)('%s gets no role', async ([, claims, message]) => {
    expect(await attempt({ ...employee('lena'), ...claims })).toEqual(expect.stringContaining(message));
  });
});

test("an address from userinfo does not inherit the ID token's verification of another", async () => {
  const idp = await startIdentityProvider({ inIdToken: true, userinfo: ['email', 'groups'] });
  onTestFinished(idp.close);
  idp.accounts.ana = { email: 'own@example.com', email_verified: true };
  idp.userinfoOverrides.ana = { email: 'boss@example.com', groups: ['platform'] };
  const browser = await signInAt(await server.another(accessSettings(idp.env)), 'ana');
  expect([failure(browser.landed), await browser.user()]).toEqual([expect.stringContaining('not verified'), null]);
});
