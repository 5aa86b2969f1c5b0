import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import type { PersonView } from '../../api/access/people.ts';
import type { TokenView } from '../../api/access/tokens.ts';
import type { AuditView } from '../../api/audit/endpoints.ts';
import { formatUtcTime } from '../../format/time.ts';
import { readSuiteName, suiteFiles } from '../../project/load/find.ts';
import { errorMessage, InputError } from '../../util/errors.ts';
import type { ApiClient } from '../api-client.ts';
import { type CommandOutput, printStderr } from '../output.ts';
import { stripControls, table } from '../render/terminal.ts';
import { clientFor } from '../server-options.ts';

interface Options {
  data?: string;
}

export async function open(options: Options): Promise<CommandOutput> {
  const url = await clientFor(options).signInLink();
  printStderr('Open this link in a browser. It signs you in once, and soon expires.');
  return { json: { url }, text: url };
}

export async function createToken(
  name: string,
  { role, suite, expires, ...options }: Options & { role: string; suite?: string[]; expires?: string },
): Promise<CommandOutput> {
  const client = clientFor(options);
  const suites = suite ?? (role === 'app' ? await comingSuites(client) : undefined);
  const created = await client.createToken(name, role, { suites, expires });
  const reach = created.suites ? `, for ${created.suites.join(', ')} only` : '';
  const until = created.expiresAt ? `, until ${formatUtcTime(created.expiresAt)}` : '';
  printStderr(`The token of ${name}, as ${role}${reach}${until}. It is not shown again.`);
  return { json: created, text: created.token };
}

/** Before anything is applied, the suites that are meant are the project's. After that, the server picks its own. */
async function comingSuites(client: ApiClient): Promise<string[] | undefined> {
  const files = suiteFiles('.');
  return files.length > 0 && (await client.get<object[]>('/api/suites')).length === 0
    ? files.map(readSuiteName)
    : undefined;
}

export async function listTokens(options: Options): Promise<CommandOutput> {
  const tokens = await clientFor(options).get<TokenView[]>('/api/tokens');
  return { json: tokens, text: tokenTable(tokens) };
}

export async function revokeToken(id: string, options: Options): Promise<CommandOutput> {
  const token = await clientFor(options).post<TokenView>(`/api/tokens/${encodeURIComponent(id)}/revoke`);
  return { json: token, text: tokenTable([token]) };
}

export async function expireToken(id: string, options: Options & { in: string }): Promise<CommandOutput> {
  const path = `/api/tokens/${encodeURIComponent(id)}/expire`;
  const token = await clientFor(options).post<TokenView>(path, { in: options.in });
  return { json: token, text: tokenTable([token]) };
}

function tokenTable(tokens: TokenView[]): string {
  const rows = tokens.map(({ id, name, role, state, expiresAt, suites }) => [
    id,
    stripControls(name),
    role,
    state,
    expiresAt ? formatUtcTime(expiresAt) : 'never',
    suites?.join(', ') ?? 'all',
  ]);
  return table('llllll', ['id', 'name', 'role', 'state', 'expires', 'suites'], rows).join('\n');
}

export async function listPeople(options: Options): Promise<CommandOutput> {
  const people = await clientFor(options).get<PersonView[]>('/api/people');
  const rows = people.map(({ name, roles, signedInAt }) => [
    stripControls(name),
    roles.join(', ') || 'none',
    formatUtcTime(signedInAt),
  ]);
  const lines = table('lll', ['name', 'roles', 'last sign-in'], rows);
  return { json: people, text: rows.length > 0 ? lines.join('\n') : 'Nobody has signed in by OIDC.' };
}

export async function removePerson(name: string, options: Options): Promise<CommandOutput> {
  const json = await clientFor(options).post('/api/people/remove', { name });
  return {
    json,
    text: `${stripControls(name)} is signed out. Only the identity provider can stop them signing in again.`,
  };
}

interface AuditOptions extends Options {
  csv?: string;
  limit?: number;
  before?: number;
  actor?: string;
  action?: string;
  subject?: string;
}

export async function audit({
  csv,
  limit,
  before,
  actor,
  action,
  subject,
  data,
}: AuditOptions): Promise<CommandOutput> {
  const client = clientFor({ data });
  const filter = { before, actor, action, subject };
  if (csv) {
    await save(await client.download('/api/audit.csv', filter), csv);
    return { json: { file: csv }, text: `Wrote ${csv}.` };
  }
  const view = await client.get<AuditView>('/api/audit', { ...filter, limit });
  const rows = view.entries.map((entry) =>
    [formatUtcTime(entry.at), entry.actor, entry.action, entry.subject, JSON.stringify(entry.detail)].map(
      stripControls,
    ),
  );
  const lines =
    rows.length > 0 ? table('lllll', ['when', 'who', 'action', 'subject', 'detail'], rows) : ['No entry matches.'];
  if (view.more) lines.push(`There are more. Add --before ${view.entries.at(-1)?.seq}, or --csv FILE for them all.`);
  return { json: view, text: lines.join('\n') };
}

/** Renamed into place, so that half a log is never taken for the whole. */
async function save(content: AsyncIterable<unknown>, file: string): Promise<void> {
  const draft = `${file}.${process.pid}.draft`;
  try {
    await pipeline(content, createWriteStream(draft));
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw new InputError(`Cannot save the audit log to ${file}: ${errorMessage(error)}.`);
  }
}
