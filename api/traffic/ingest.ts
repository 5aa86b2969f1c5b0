import { type Capture, conversationId, wholeConversationOf } from '../../models/capture.ts';
import { merge } from '../../models/merge.ts';
import { Redactor, Unredacted } from '../../models/redaction/redactor.ts';
import type { Route } from '../../models/route.ts';
import { Deadline } from '../../models/time-limit.ts';
import { saveConversations } from '../../store/conversations.ts';
import type { Database } from '../../store/database.ts';
import { loadRoutes } from '../../store/routes.ts';
import { redactionKey } from '../../store/serving.ts';
import { HttpError } from '../endpoint.ts';
import { chooseSuite } from '../suites.ts';
import { mapYielding } from './yielding.ts';

const BATCH = 500;

/** What is needed to take in one suite's traffic. */
export interface Intake {
  route: Route;
  redactor: Redactor;
}

/** For one request, by the suite's name. `allowed` is the suites of an app's token. */
export async function intakes(db: Database, allowed?: string[]): Promise<Map<string, Intake>> {
  const [routes, key] = await Promise.all([loadRoutes(db), redactionKey(db)]);
  const reached = routes.filter(({ suite }) => allowed?.includes(suite) ?? true);
  const deadline = new Deadline();
  return new Map(reached.map((route) => [route.suite, { route, redactor: new Redactor(key, route.redact, deadline) }]));
}

export async function intakeFor(db: Database, suite: string | undefined, allowed?: string[]): Promise<Intake> {
  if (suite !== undefined && allowed && !allowed.includes(suite))
    throw new HttpError(403, `This token is for ${allowed.join(', ')} only. An admin can create one for other suites.`);
  const reached = await intakes(db, allowed);
  return reached.get(chooseSuite([...reached.keys()], suite)) as Intake;
}

/** Traffic that did not pass through the gateway. It is stored by the time this returns, and none of it if any is refused. */
export async function ingest(db: Database, { route, redactor }: Intake, captures: Capture[]): Promise<void> {
  const conversations = await mapYielding(captures.entries(), ([at, capture]) => {
    try {
      return wholeConversationOf({ ...capture, ...attribution(route, capture) }, redactor);
    } catch (error) {
      if (!(error instanceof Unredacted)) throw error;
      const id = conversationId(capture, redactor);
      throw new HttpError(400, `conversations[${at}], with the id "${id}": ${error.message}`);
    }
  });
  for (let at = 0; at < conversations.length; at += BATCH)
    await saveConversations(db, conversations.slice(at, at + BATCH), merge);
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
