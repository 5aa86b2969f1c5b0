import { z } from 'zod';
import type { PreflightTraffic } from '../../evals/shadow/preflight.ts';
import { SuiteCoverage, suiteCoverage } from '../../evals/suite/coverage.ts';
import { SuiteOutline } from '../../evals/suite/outline.ts';
import { Name } from '../../project/schema/config.ts';
import { distinctPrompts } from '../../providers/prompts.ts';
import type { Prompt } from '../../providers/release.ts';
import type { Database } from '../../store/database.ts';
import { routeRequestedSince } from '../../store/routes/routes.ts';
import { knownPromptsOf } from '../../store/suites/releases.ts';
import { suiteNames } from '../../store/suites/suites.ts';
import { latestConversations } from '../../store/traffic/conversations.ts';
import { DAY_MS } from '../../util/days.ts';
import { endpoint } from '../http/endpoint.ts';
import { chooseSuite } from '../suites/lookup.ts';

const RECENT = { ms: 7 * DAY_MS, conversations: 100 };

/** `proposed` lists prompts to recognise in addition to those that the server knows. */
export async function recentTraffic(db: Database, suite: string, proposed: Prompt[] = []): Promise<PreflightTraffic> {
  const since = new Date(Date.now() - RECENT.ms);
  return {
    conversations: await latestConversations(db, suite, since, RECENT.conversations),
    routeAsked: await routeRequestedSince(db, suite, since),
    known: distinctPrompts([proposed, await knownPromptsOf(db, suite)]),
  };
}

export const coverageEndpoint = endpoint(
  {
    method: 'post',
    path: '/api/traffic/coverage',
    summary:
      "List the prompts, tools and parameters that recent traffic uses and a suite's cases do not. Stores nothing",
    action: 'read',
    maxBody: '4mb',
    input: z.strictObject({ suite: Name.optional(), outline: SuiteOutline }),
    reply: SuiteCoverage,
  },
  async ({ db }, { suite, outline }) => {
    const { conversations, known } = await recentTraffic(db, chooseSuite(await suiteNames(db), suite));
    return { body: suiteCoverage(outline, conversations, known) };
  },
);
