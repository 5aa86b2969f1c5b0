import { z } from 'zod';
import { questionsIn } from '../../evals/online/questions.ts';
import { signalWeights } from '../../evals/online/signal-weights.ts';
import {
  type CaseDraft,
  draftDigest,
  draftsOf,
  duplicateFinder,
  type NearDuplicate,
} from '../../evals/review/draft.ts';
import { Recording } from '../../evals/shadow/recording.ts';
import { Case } from '../../project/schema/case.ts';
import { Name, SignalName } from '../../project/schema/config.ts';
import { findCategory, heldOutRuleOf, suitePrompts } from '../../project/schema/suite.ts';
import { findNonPromptInconsistencies } from '../../project/validate/consistency.ts';
import { findPromptInconsistencies } from '../../project/validate/prompts.ts';
import type { Message } from '../../providers/message.ts';
import { promptsOf } from '../../providers/prompts.ts';
import type { Database } from '../../store/database.ts';
import { latestResult, type OnlineResult } from '../../store/online/results.ts';
import {
  type ConversationList,
  confirmedCases,
  conversationsOnDay,
  draftQueue,
  findReview,
  type ListedConversation,
  reviewQueue,
  saveReview,
} from '../../store/online/review.ts';
import { knownPromptsOf, type LiveSuite, loadDeployedReleases } from '../../store/suites/suites.ts';
import { findConversation } from '../../store/traffic/conversations.ts';
import { attachTraceSignals, signalsOf, strongestSignal } from '../../store/traffic/signals.ts';
import type { Conversation } from '../../traffic/conversation.ts';
import { columnText, normaliseCategory, storedId } from '../../traffic/labels.ts';
import { type CallKind, type TranscriptEntry, transcriptMessages, transcriptOf } from '../../traffic/transcript.ts';
import { DAY_MS, dayOf, endOfDay, startOfDay } from '../../util/days.ts';
import { InputError } from '../../util/errors.ts';
import { contentHash } from '../../util/hash.ts';
import { endpoint, HttpError } from '../http/endpoint.ts';
import { DayString } from '../online/endpoints.ts';
import { requireLiveSuite } from '../suites/endpoints.ts';
import { requireIntake } from '../traffic/ingest.ts';

const PREVIEW_CHARS = 200;

const Limit = z.coerce.number().int().min(1).max(500).default(100);
const Which = { suite: Name.optional(), conversation: z.string().min(1).max(1000) };

export interface ConversationListView {
  suite: string;
  owner: string | null;
  total: number;
  conversations: (Omit<ListedConversation, 'at' | 'calls'> & { at: string; question: string })[];
}

export interface ConversationView extends Pick<Conversation, 'suite' | 'id' | 'model' | 'fault' | 'traceId'> {
  /** Each call with what was new in it, and the same as one list. */
  calls: TranscriptEntry[];
  messages: Message[];
  at: string;
  category: string | null;
  categories: string[];
  signals: string[];
  grade: Pick<OnlineResult, 'outcome' | 'reasons' | 'judgeModel' | 'sampled' | 'day'> | null;
  /** The case that each turn would make. `text` names it, and is what a confirmation sends back. */
  drafts: { draft: CaseDraft; kind: CallKind; text: string; duplicates: NearDuplicate[] }[];
  review: { by: string; at: string; case: string | null } | null;
}

export const ConfirmDraftRequest = z.strictObject({
  ...Which,
  text: z.string(),
  edits: Case.omit({ id: true, origin: true }).partial().default({}),
});
export type ConfirmDraftRequest = z.input<typeof ConfirmDraftRequest>;

function listingView(
  { suite: { config } }: LiveSuite,
  { total, conversations }: ConversationList,
): ConversationListView {
  return {
    suite: config.suite,
    owner: config.online.owner ?? null,
    total,
    conversations: conversations.map(({ calls, at, category, ...listed }) => ({
      ...listed,
      at: at.toISOString(),
      category: findCategory(config.categories, category ?? '') ?? null,
      question: (questionsIn(calls).at(-1)?.text ?? '').slice(0, PREVIEW_CHARS).toWellFormed(),
    })),
  };
}

async function requireConversation(db: Database, { suite: { config } }: LiveSuite, id: string): Promise<Conversation> {
  // A list gives the id as it is stored, and an app knows only its own.
  const found =
    (await findConversation(db, config.suite, columnText(id))) ??
    (await findConversation(db, config.suite, storedId(id, (await requireIntake(db, config.suite)).redactor)));
  if (!found)
    throw new HttpError(404, `${config.suite} has no such conversation. It may be past traffic.retention, or deleted.`);
  return found;
}

async function conversationView(
  db: Database,
  { suite }: LiveSuite,
  conversation: Conversation,
): Promise<ConversationView> {
  const { suite: name, id, model, fault, traceId } = conversation;
  const calls = transcriptOf(conversation.calls);
  const [result, signals, review, confirmed, prompts] = await Promise.all([
    latestResult(db, name, id),
    signalsOf(db, name, id),
    findReview(db, name, id),
    confirmedCases(db, name),
    knownPromptsOf(db, name),
  ]);
  const duplicatesOf = duplicateFinder(
    [...suite.cases, ...confirmed].filter((golden) => golden.id !== review?.golden?.id),
    heldOutRuleOf(suite),
  );
  const { categories } = suite.config;
  // A case that named a prompt which the suite no longer has would not load.
  const known = prompts.filter((prompt) => suitePrompts(suite).some((own) => own.name === prompt.name));
  return {
    suite: name,
    id,
    calls,
    messages: transcriptMessages(calls),
    model,
    fault,
    traceId,
    at: new Date(conversation.at).toISOString(),
    category: findCategory(categories, result?.category ?? conversation.category ?? '') ?? null,
    categories,
    signals,
    grade: result
      ? {
          outcome: result.outcome,
          reasons: result.reasons,
          judgeModel: result.judgeModel,
          sampled: result.sampled,
          day: result.day,
        }
      : null,
    drafts: draftsOf(new Recording(conversation), known, suite.tools).map(({ draft, kind }) => ({
      draft,
      kind,
      text: draftDigest(draft),
      duplicates: duplicatesOf(draft),
    })),
    review: review ? { by: review.by, at: review.at.toISOString(), case: review.golden?.id ?? null } : null,
  };
}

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
      return { body: listingView(live, await queue) };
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
    },
    async ({ db }, { suite, day, category, signal, limit }) => {
      const live = await requireLiveSuite(db, suite);
      const { config } = live.suite;
      const period = { from: startOfDay(day, config.online.timezone), to: endOfDay(day, config.online.timezone) - 1 };
      const which = { day, ...period, category, plain: category && normaliseCategory(category), signal };
      return { body: listingView(live, await conversationsOnDay(db, config, which, limit)) };
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/conversation',
      summary: "One conversation, redacted, with the judge's reasons and the golden case that each turn would make",
      action: 'read',
      input: z.object(Which),
    },
    async ({ db }, { suite, conversation }) => {
      const live = await requireLiveSuite(db, suite);
      return { body: await conversationView(db, live, await requireConversation(db, live, conversation)) };
    },
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/review/confirm',
      summary: 'Confirm the text of a draft, which makes it a golden case',
      action: 'review',
      input: ConfirmDraftRequest,
    },
    async ({ db, caller }, { suite, conversation: id, text, edits }) => {
      const live = await requireLiveSuite(db, suite);
      const conversation = await requireConversation(db, live, id);
      const view = await conversationView(db, live, conversation);
      const read = view.drafts.find((one) => one.text === text);
      if (!read)
        throw new HttpError(
          409,
          'No turn of this conversation has that text now. Read it again with "changeover review show".',
        );
      const { category: given = view.category, ...changes } = edits;
      if (!given) throw new InputError(`This conversation has no category. Give one of ${view.categories.join(', ')}.`);
      const category = findCategory(view.categories, given) ?? given;
      const signal = await strongestSignal(db, view.suite, view.id, signalWeights(live.suite.config));
      const golden: Case = {
        id: `${category}-${contentHash([conversation.id, text]).slice(0, 10)}`,
        category,
        ...read.draft,
        ...changes,
        ...(changes.vars && { vars: { ...read.draft.vars, ...changes.vars } }),
        origin: {
          conversation: conversation.id,
          day: dayOf(conversation.at, live.suite.config.online.timezone),
          because: view.grade?.outcome === 'fail' ? 'failure' : (signal ?? 'traffic'),
          confirmed_by: caller.name,
        },
      };
      const withIt = { ...live.suite, cases: [golden] };
      // The release says whether the braces in its prompts are variables. In a suite that 0.1.0 applied they are text.
      const prompts = promptsOf((await loadDeployedReleases(db, view.suite)).inFiles);
      const problem = [...findNonPromptInconsistencies(withIt), ...findPromptInconsistencies(withIt, prompts)].find(
        ({ path }) => path[0] === 'cases',
      );
      if (problem) throw new InputError(`The case would not load: ${problem.message}`);
      if (!(await saveReview(db, conversation, caller.name, golden)))
        throw new HttpError(409, 'This conversation has been made a case already.');
      return { status: 201, body: { case: golden, duplicates: read.duplicates } };
    },
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/review/dismiss',
      summary: 'Take a conversation off the queue, with no case',
      action: 'review',
      input: z.strictObject(Which),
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
    },
    async ({ db }, { suite }) => ({
      body: await confirmedCases(db, (await requireLiveSuite(db, suite)).suite.config.suite),
    }),
  ),
];
