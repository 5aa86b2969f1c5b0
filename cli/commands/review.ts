import type { ConfirmDraftRequest, ConfirmedDraft } from '../../api/review/endpoints.ts';
import type { ConversationListView, ConversationView } from '../../api/review/views.ts';
import type { NearDuplicate } from '../../evals/review/draft.ts';
import { defaultDraftIndex, draftTitle } from '../../format/conversation.ts';
import { confirmedCaseText, existingCaseText, overlapText } from '../../format/review.ts';
import { formatUtcTime } from '../../format/time.ts';
import type { Case } from '../../project/schema/case.ts';
import { InputError } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import { pluralize } from '../../util/wording.ts';
import type { CommandOutput } from '../output.ts';
import { conversationLines } from '../render/conversation.ts';
import { indent, paragraphs, shellQuote, stripControls, styled, table } from '../render/terminal.ts';
import { clientFor, resolveSuiteName, type ServerOptions } from '../server-options.ts';

const QUESTION_CHARS = 60;

export async function list({
  from,
  days,
  limit,
  ...options
}: ServerOptions & { from?: string; days?: number; limit?: number }): Promise<CommandOutput> {
  const queue = await clientFor(options).get<ConversationListView>('/api/review', {
    suite: await resolveSuiteName(options),
    from,
    days,
    limit,
  });
  const { total, owner, conversations } = queue;
  const rows = conversations.map(({ id, category, urgent, failed, signals, question }) => [
    urgent ? styled('red', '!') : '',
    stripControls(id),
    category ?? '',
    stripControls([...(failed ?? []), ...signals].join(', ')),
    stripControls(question).slice(0, QUESTION_CHARS),
  ]);
  const text =
    total === 0
      ? ['Nothing waits to be read.']
      : paragraphs(table('lllll', ['', 'conversation', 'category', 'because', 'question'], rows), [
          `${pluralize(total, 'conversation waits', 'conversations wait')}${owner ? ` for ${owner}` : ''}. Read one with "changeover review show ID".`,
        ]);
  return { json: queue, text: text.join('\n') };
}

export function duplicateLines(duplicates: NearDuplicate[]): string[] {
  return duplicates.map(({ id, likeness, question }) =>
    stripControls(`near ${id} (${overlapText(likeness)})${question ? `: ${question}` : ''}`),
  );
}

export async function show(
  id: string,
  { turn, ...options }: ServerOptions & { turn?: number },
): Promise<CommandOutput> {
  const view = await clientFor(options).get<ConversationView>('/api/conversation', {
    suite: await resolveSuiteName(options),
    conversation: id,
  });
  const { drafts, grade, signals, review, suite } = view;
  const at = turn ? turn - 1 : defaultDraftIndex(drafts);
  const chosen = drafts[at];
  if (turn && !chosen) throw new InputError(`This conversation has ${pluralize(drafts.length, 'turn')}.`);
  const existingCase = existingCaseText(review);
  const command = (verb: string): string => `  changeover review ${verb} --suite ${suite} ${shellQuote(view.id)}`;
  const text = paragraphs(
    [
      `${stripControls(view.id)}, ${view.category ?? 'in no category'}, ${formatUtcTime(view.at)}${signals.length > 0 ? `, with ${signals.join(', ')}` : ''}`,
    ],
    conversationLines(view.calls),
    grade ? [`The judge: ${grade.outcome}`, ...indent((grade.reasons ?? []).map(stripControls))] : [],
    chosen
      ? [
          `Turn ${draftTitle(drafts, at)} as a case. It goes into your repository, so read it for anything personal:`,
          ...indent(JSON.stringify(chosen.draft, null, 2).split('\n').map(stripControls)),
          ...indent(duplicateLines(chosen.duplicates)),
        ]
      : ['It has no answered turn, so it cannot become a case.'],
    existingCase ? [existingCase] : [...(chosen ? [command(`confirm --text ${chosen.text}`)] : []), command('dismiss')],
  );
  return { json: { ...view, turn: at + 1, text: chosen?.text }, text: text.join('\n') };
}

interface ConfirmOptions extends ServerOptions {
  text: string;
  category?: string;
  input?: string;
  reference?: string;
  check?: string[];
  var?: string[];
  prompt?: string;
}

export async function confirm(conversation: string, options: ConfirmOptions): Promise<CommandOutput> {
  const { text, category, input, reference, check, prompt } = options;
  const { parseCheckFlag: checkIn, parseVarFlags: varsIn } = await import('./cases-add.ts');
  const checks = check?.map((one) => (one.startsWith('{') && parseJson(one)) || checkIn(one)) as Case['checks'];
  const confirmed = await clientFor(options).post<ConfirmedDraft>('/api/review/confirm', {
    suite: await resolveSuiteName(options),
    conversation,
    text,
    edits: { category, input, reference, checks, prompt, vars: options.var && varsIn(options.var) },
  } satisfies ConfirmDraftRequest);
  const lines = [confirmedCaseText(confirmed.case.id), ...indent(duplicateLines(confirmed.duplicates))];
  return { json: confirmed, text: lines.join('\n') };
}

export async function dismiss(conversation: string, options: ServerOptions): Promise<CommandOutput> {
  const json = await clientFor(options).post('/api/review/dismiss', {
    suite: await resolveSuiteName(options),
    conversation,
  });
  return { json, text: 'It is off the queue.' };
}
