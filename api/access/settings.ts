import { z } from 'zod';
import type { Role } from '../../rollout/state.ts';
import { InputError } from '../../util/errors.ts';

const PREFIX = 'CHANGEOVER_OIDC_';
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

const HttpUrl = z.url({ protocol: /^https?$/, abort: true, error: 'must be an http:// or https:// URL' });
const Issuer = HttpUrl.refine((url) => {
  const { protocol, hostname } = new URL(url);
  return protocol === 'https:' || LOOPBACK.includes(hostname);
}, 'must be an https:// URL, unless it is on loopback');
// Commas alone, since a group's name can hold a space.
const Groups = z
  .string()
  .default('')
  .transform((text) => text.split(',').flatMap((group) => group.trim() || []));
const Needed = z.string({ error: 'must be set, since another OIDC variable is' });

const Oidc = z
  .strictObject({
    ISSUER: Needed.pipe(Issuer),
    CLIENT_ID: Needed,
    CLIENT_SECRET: z.string().optional(),
    SCOPES: z
      .string()
      .refine((scopes) => scopes.split(' ').includes('openid'), 'must include openid, with spaces between the scopes')
      .default('openid email profile'),
    NAME_CLAIM: z.string().default('email'),
    GROUPS_CLAIM: z.string().default('groups'),
    ADMIN_GROUPS: Groups,
    LEAD_GROUPS: Groups,
    APPROVER_GROUPS: Groups,
    VIEWER_GROUPS: Groups,
  })
  .transform((env) => ({
    issuer: env.ISSUER,
    clientId: env.CLIENT_ID,
    clientSecret: env.CLIENT_SECRET,
    scopes: env.SCOPES,
    nameClaim: env.NAME_CLAIM,
    groupsClaim: env.GROUPS_CLAIM,
    groups: [
      ['admin', env.ADMIN_GROUPS],
      ['lead', env.LEAD_GROUPS],
      ['approver', env.APPROVER_GROUPS],
      ['viewer', env.VIEWER_GROUPS],
    ] satisfies [Role, string[]][],
  }))
  .refine(({ groups }) => groups.some(([, names]) => names.length > 0), {
    path: ['ADMIN_GROUPS'],
    error: "or another role's groups must be set, or nobody could sign in",
  });
export type OidcSettings = z.infer<typeof Oidc>;

export interface AccessSettings {
  /** Where people reach the API. */
  publicUrl?: string;
  oidc?: OidcSettings;
}

export function accessSettings(env: NodeJS.ProcessEnv): AccessSettings {
  // Container files often pass a variable that is not set as an empty one.
  const oidc = Object.entries(env).flatMap(([name, value]): [string, string][] =>
    name.startsWith(PREFIX) && value?.trim() ? [[name.slice(PREFIX.length), value.trim()]] : [],
  );
  return {
    publicUrl: read(HttpUrl.optional(), env.CHANGEOVER_PUBLIC_URL?.trim() || undefined, 'CHANGEOVER_PUBLIC_URL'),
    oidc: oidc.length > 0 ? read(Oidc, Object.fromEntries(oidc), PREFIX) : undefined,
  };
}

/** An error names the variable, and never quotes its value. */
function read<T>(schema: z.ZodType<T>, value: unknown, prefix: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const lines = result.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => `${prefix}${key} is not a setting. docs/access.md lists them.`)
      : `${prefix}${issue.path.join('')} ${issue.message}.`,
  );
  throw new InputError(lines.join('\n'));
}
