import { didYouMean } from '../../project/files/problems.ts';
import type { Database } from '../../store/database.ts';
import type { LiveSuite } from '../../store/suites/suites.ts';
import { liveSuite, suiteNames } from '../../store/suites/suites.ts';
import { HttpError } from '../http/endpoint.ts';

/** The named suite or, if none is named, the only one. */
export function chooseSuite(names: string[], name: string | undefined): string {
  const chosen = names.find((one) => one === name || (name === undefined && names.length === 1));
  if (chosen) return chosen;
  if (names.length === 0)
    throw new HttpError(404, 'The server has no suite yet. Run "changeover apply" in your project.');
  const known = ` The server has ${names.join(', ')}.`;
  throw name
    ? new HttpError(404, `No suite is called "${name}".${didYouMean(name, names) || known}`)
    : new HttpError(400, `Name the suite with --suite.${known}`);
}

export async function requireLiveSuite(db: Database, name: string | undefined): Promise<LiveSuite> {
  return liveSuite(db, chooseSuite(await suiteNames(db), name));
}
