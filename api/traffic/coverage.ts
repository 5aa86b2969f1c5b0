import { z } from 'zod';
import { Name } from '../../evals/config.ts';
import { DAY_MS } from '../../evals/days.ts';
import type { PreflightTraffic } from '../../evals/shadow/outlook.ts';
import { suiteCoverage } from '../../evals/suite/coverage.ts';
import { SuiteOutline } from '../../evals/suite/outline.ts';
import { distinctPrompts, type Prompt } from '../../providers/prompts.ts';
import { latestConversations } from '../../store/conversations.ts';
import type { Database } from '../../store/database.ts';
import { knownPromptsOf, suiteNames } from '../../store/suites.ts';
import { routeRequestedSince } from '../../store/traffic.ts';
import { endpoint } from '../endpoint.ts';
import { chooseSuite } from '../suites.ts';

const RECENT = { ms: 7 * DAY_MS, conversations: 100 };

/** `proposed` are prompts that the server has not seen yet. */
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
  },
  async ({ db }, { suite, outline }) => {
    const { conversations, known } = await recentTraffic(db, chooseSuite(await suiteNames(db), suite));
    return { body: suiteCoverage(outline, conversations, known) };
  },
);
