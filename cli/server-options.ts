import { ApiClient } from './api-client.ts';
import { findConnection } from './connection.ts';

/** The options that the commands which talk to a server have in common. */
export interface ServerOptions {
  data?: string;
  suite?: string;
}

export function clientFor({ data }: ServerOptions): ApiClient {
  return new ApiClient(findConnection(data));
}

/** Without --suite, a project that has exactly one suite means that one, however many the server holds. */
export async function resolveSuiteName({ suite }: ServerOptions): Promise<string | undefined> {
  const { readSuiteName: nameOf, suiteFiles } = await import('../project/load/find.ts');
  const [only, another] = suite ? [] : suiteFiles('.');
  return only && !another ? nameOf(only) : suite;
}
