import { z } from 'zod';
import { confirmedCase, whyCaseWouldNotLoad } from '../../evals/review/confirm.ts';
import { NearDuplicate } from '../../evals/review/draft.ts';
import { Case } from '../../project/schema/case.ts';
import { Name } from '../../project/schema/config.ts';
import { signalWeights } from '../../project/schema/signal-weights.ts';
import type { Database } from '../../store/database.ts';
import { confirmedCases, conversationsOnDay, draftQueue, reviewQueue, saveReview } from '../../store/online/review.ts';
import { type LiveSuite, loadDeployedReleases } from '../../store/suites/suites.ts';
import { findConversation } from '../../store/traffic/conversations.ts';
import { attachTraceSignals, strongestSignal } from '../../store/traffic/signals.ts';
import type { Conversation } from '../../traffic/conversation.ts';
import { columnText, normaliseCategory, storedId } from '../../traffic/labels.ts';
import { SignalName } from '../../traffic/signals.ts';
import { DAY_MS, endOfDay, startOfDay } from '../../util/days.ts';
import { InputError } from '../../util/errors.ts';
import { endpoint, HttpError } from '../http/endpoint.ts';
import { DayString } from '../online/endpoints.ts';
import { requireLiveSuite } from '../suites/lookup.ts';
import { requireIntake } from '../traffic/ingest.ts';
import { ConversationListView, ConversationView, conversationListView, loadConversationView } from './views.ts';

const Limit = z.coerce.number().int().min(1).max(500).default(100);
const conversationFields = { suite: Name.optional(), conversation: z.string().min(1).max(1000) };

export const ConfirmDraftRequest = z.strictObject({
  ...conversationFields,
  text: z.string(),
  edits: Case.omit({ id: true, origin: true }).partial().default({}),
});
export type ConfirmDraftRequest = z.input<typeof ConfirmDraftRequest>;

export const ConfirmedDraft = z.object({ case: Case, duplicates: z.array(NearDuplicate) });
export type ConfirmedDraft = z.infer<typeof ConfirmedDraft>;

export const reviewEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/review',
      summary:
        "The review queue, in reading order: the week's failures and thumbs-down, or traffic at random to draft cases from",
      action: 'read',
      input: z.object({
        suite: Name.optional(),
        from: z.enum(['failures', 'traffic']).default('failures'),
        days: z.coerce.number().int().min(1).max(400).default(7),
        limit: Limit,
      }),
      reply: ConversationListView,
    },
    async ({ db }, { suite, from, days, limit }) => {
      const live = await requireLiveSuite(db, suite);
      const { config } = live.suite;
      const since = new Date(Date.now() - days * DAY_MS);
      await attachTraceSignals(db, config.suite);
      const queue =
        from === 'traffic'
          ? draftQueue(db, config, since, limit)
          : reviewQueue(db, config, signalWeights(config), since, limit);
      return { body: conversationListView(live, await queue) };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/online/conversations',
      summary: "The conversations behind one day's rate, or behind one of its signals",
      action: 'read',
      input: z.object({
        suite: Name.optional(),
        day: DayString,
        category: Name.optional(),
        signal: SignalName.optional(),
        limit: Limit,
      }),
      reply: ConversationListView,
    },
    async ({ db }, { suite, day, category, signal, limit }) => {
      const live = await requireLiveSuite(db, suite);
      const { config } = live.suite;
      const period = { from: startOfDay(day, config.online.timezone), to: endOfDay(day, config.online.timezone) - 1 };
      const filter = { day, ...period, category, plain: category && normaliseCategory(category), signal };
      return { body: conversationListView(live, await conversationsOnDay(db, config, filter, limit)) };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/conversation',
      summary: "One conversation, redacted, with the judge's reasons and the golden case that each turn would make",
      action: 'read',
      input: z.object(conversationFields),
      reply: ConversationView,
    },
    async ({ db }, { suite, conversation }) => {
      const live = await requireLiveSuite(db, suite);
      return { body: await loadConversationView(db, live, await requireConversation(db, live, conversation)) };
    },
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/review/confirm',
      summary: 'Confirm the text of a draft, which makes it a golden case',
      action: 'review',
      input: ConfirmDraftRequest,
      reply: ConfirmedDraft,
    },
    async ({ db, caller }, { suite, conversation: id, text, edits }) => {
      const live = await requireLiveSuite(db, suite);
      const conversation = await requireConversation(db, live, id);
      const view = await loadConversationView(db, live, conversation);
      const offered = view.drafts.find((one) => one.text === text);
      if (!offered)
        throw new HttpError(
          409,
          'No turn of this conversation has that text now. Read it again with "changeover review show".',
        );
      const golden = confirmedCase(live.suite.config, {
        conversation,
        offered,
        edits,
        category: view.category,
        failedByJudge: view.grade?.outcome === 'fail',
        strongestSignal: await strongestSignal(db, view.suite, view.id, signalWeights(live.suite.config)),
        by: caller.name,
      });
      const problem = whyCaseWouldNotLoad(live.suite, (await loadDeployedReleases(db, view.suite)).inFiles, golden);
      if (problem) throw new InputError(`The case would not load: ${problem}`);
      if (!(await saveReview(db, conversation, caller.name, golden)))
        throw new HttpError(409, 'This conversation has been made a case already.');
      return { status: 201, body: { case: golden, duplicates: offered.duplicates } };
    },
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/review/dismiss',
      summary: 'Take a conversation off the queue, with no case',
      action: 'review',
      input: z.strictObject(conversationFields),
      reply: z.object({ dismissed: z.string() }),
    },
    async ({ db, caller }, { suite, conversation: id }) => {
      const conversation = await requireConversation(db, await requireLiveSuite(db, suite), id);
      if (!(await saveReview(db, conversation, caller.name)))
        throw new HttpError(409, 'This conversation has been made a case already.');
      return { body: { dismissed: conversation.id } };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/review/cases',
      summary: 'The confirmed cases that have not been applied yet',
      action: 'read',
      input: z.object({ suite: Name.optional() }),
      reply: z.array(Case),
    },
    async ({ db }, { suite }) => ({
      body: await confirmedCases(db, (await requireLiveSuite(db, suite)).suite.config.suite),
    }),
  ),
];

async function requireConversation(db: Database, { suite: { config } }: LiveSuite, id: string): Promise<Conversation> {
  // Try both forms of the id: a list gives the stored one, and an app knows only the one that it sent.
  const found =
    (await findConversation(db, config.suite, columnText(id))) ??
    (await findConversation(db, config.suite, storedId(id, (await requireIntake(db, config.suite)).redactor)));
  if (!found)
    throw new HttpError(404, `${config.suite} has no such conversation. It may be past traffic.retention, or deleted.`);
  return found;
}
