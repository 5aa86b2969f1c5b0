import { type Capture, conversationOf } from '../../models/capture.ts';
import { merge } from '../../models/merge.ts';
import { Redactor } from '../../models/redaction/redactor.ts';
import type { Route } from '../../models/route.ts';
import { saveConversations } from '../../store/conversations.ts';
import type { Database } from '../../store/database.ts';
import { loadRoutes } from '../../store/routes.ts';
import { redactionKey } from '../../store/serving.ts';
import { HttpError } from '../endpoint.ts';
import { chooseSuite } from '../suites.ts';

const BATCH = 500;

/** What is needed to take in one suite's traffic. */
export interface Intake {
  route: Route;
  redactor: Redactor;
}

/** By the suite's name. `allowed` is the suites of an app's token. */
export async function intakes(db: Database, allowed?: string[]): Promise<Map<string, Intake>> {
  const [routes, key] = await Promise.all([loadRoutes(db), redactionKey(db)]);
  const reached = routes.filter(({ suite }) => allowed?.includes(suite) ?? true);
  return new Map(reached.map((route) => [route.suite, { route, redactor: new Redactor(key, route.redact) }]));
}

export async function intakeFor(db: Database, suite: string | undefined, allowed?: string[]): Promise<Intake> {
  if (suite !== undefined && allowed && !allowed.includes(suite))
    throw new HttpError(403, `This token is for ${allowed.join(', ')} only. An admin can create one for other suites.`);
  const reached = await intakes(db, allowed);
  return reached.get(chooseSuite([...reached.keys()], suite)) as Intake;
}

/** Traffic that did not pass through the gateway. It is stored by the time this returns. */
export async function ingest(db: Database, { route, redactor }: Intake, captures: Capture[]): Promise<void> {
  for (let at = 0; at < captures.length; at += BATCH) {
    const batch = captures
      .slice(at, at + BATCH)
      .map((capture) => conversationOf({ ...capture, ...attribution(route, capture) }, redactor));
    await saveConversations(db, batch, merge);
  }
}

/** The arm is the one that the app says answered, by release or else by model. It is never guessed from the id. */
export function attribution(
  { baseline, canary }: Route,
  { releaseId, model }: Capture,
): Pick<Capture, 'releaseId' | 'arm' | 'rolloutId'> {
  const matching = [baseline, canary?.candidate].filter(
    (release) => release && (releaseId ? release.id === releaseId : release.model === model),
  );
  const [release] = matching;
  if (!release || matching.length > 1) return { releaseId };
  return { releaseId: release.id, arm: release === baseline ? 'baseline' : 'candidate', rolloutId: canary?.rolloutId };
}
