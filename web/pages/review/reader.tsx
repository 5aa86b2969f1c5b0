import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ConfirmDraftRequest, ConfirmedDraft } from '../../../api/review/endpoints.ts';
import type { ConversationView } from '../../../api/review/views.ts';
import { captionCalls, defaultDraftIndex, draftTitle } from '../../../format/conversation.ts';
import { confirmedCaseText, existingCaseText, overlapText } from '../../../format/review.ts';
import { humanize } from '../../../format/status.ts';
import { formatLocalTime } from '../../../format/time.ts';
import { fetchJson, useAsyncAction, useFetch, withQuery } from '../../api.ts';
import { Button, ConfirmDialog, Field } from '../../components/controls.tsx';
import { CallList } from '../../components/conversation.tsx';
import { Badge, Callout, Card, Loaded } from '../../components/layout.tsx';
import { ReasonList } from '../../components/messages.tsx';
import { usePermissionRefusal } from '../../session.ts';
import { useShortcuts } from '../../shortcuts.ts';
import { DraftText } from './draft.tsx';

interface ConversationReviewProps {
  suite: string;
  id: string;
  onReviewed: (outcome: string) => void;
}

export function ConversationReview({ suite, id, onReviewed }: ConversationReviewProps): VNode {
  const data = useFetch<ConversationView>(withQuery('/api/conversation', { suite, conversation: id }), 0);
  const [drafting, setDrafting] = useState(false);
  const { error, run } = useAsyncAction();
  const view = data.value;
  const refusal = usePermissionRefusal('review', 'review') ?? existingCaseText(view?.review);
  const noTurnRefusal = view?.drafts.length === 0 ? 'It has no answered turn.' : undefined;
  const dismiss = (): void =>
    run(() => fetchJson('/api/review/dismiss', { suite, conversation: id }).then(() => onReviewed('Dismissed.')));
  useShortcuts(view && !refusal ? { d: dismiss, c: noTurnRefusal ? undefined : () => setDrafting(true) } : {});

  return (
    <div class="stack">
      <Loaded data={data}>
        {({ category, at, model, calls, grade, signals }) => (
          <Card
            title={category ?? 'No category'}
            hint={[formatLocalTime(at), model, ...signals.map(humanize)].filter(Boolean).join(' · ')}
            aside={grade && <Badge word={grade.outcome} />}
          >
            {error && <Callout tone="bad">{error}</Callout>}
            <div class="row">
              <Button kind="primary" shortcut="c" refusal={refusal ?? noTurnRefusal} onClick={() => setDrafting(true)}>
                Make it a case
              </Button>
              <Button shortcut="d" refusal={refusal} onClick={dismiss}>
                Dismiss
              </Button>
            </div>
            <ReasonList reasons={grade?.reasons ?? []} />
            <CallList calls={captionCalls(calls)} open />
          </Card>
        )}
      </Loaded>
      {drafting && view && <DraftDialog view={view} onReviewed={onReviewed} onClose={() => setDrafting(false)} />}
    </div>
  );
}

function DraftDialog({
  view,
  onReviewed,
  onClose,
}: Pick<ConversationReviewProps, 'onReviewed'> & { view: ConversationView; onClose: () => void }): VNode | null {
  const { suite, id, drafts, categories } = view;
  const [turn, setTurn] = useState(defaultDraftIndex(drafts));
  const chosen = drafts[turn];
  if (!chosen) return null;
  const { draft, text, duplicates } = chosen;

  const confirm = async ({
    category,
    reference,
    question,
    must,
    never,
  }: Record<string, string | undefined>): Promise<void> => {
    const checks = [
      ...(must ? [{ type: 'contains' as const, value: must }] : []),
      ...(never ? [{ type: 'not_contains' as const, value: never }] : []),
    ];
    const edits = {
      category,
      reference,
      input: question,
      checks: checks.length > 0 ? checks.map((check) => ({ ...check, flags: 'i' })) : undefined,
    };
    const confirmed = await fetchJson<ConfirmedDraft>('/api/review/confirm', {
      suite,
      conversation: id,
      text,
      edits,
    } satisfies ConfirmDraftRequest);
    onReviewed(confirmedCaseText(confirmed.case.id));
  };
  return (
    <ConfirmDialog title="Make it a golden case?" verb="Confirm the text" onConfirm={confirm} onClose={onClose}>
      <p class="muted">This text goes into your repository. Read it for anything personal that redaction missed.</p>
      {drafts.length > 1 && (
        <Field label="Turn">
          <select value={turn} onChange={(event) => setTurn(Number(event.currentTarget.value))}>
            {drafts.map((_, at) => (
              <option key={at} value={at}>
                {draftTitle(drafts, at)}
              </option>
            ))}
          </select>
        </Field>
      )}
      <DraftText draft={draft} />
      {typeof draft.input === 'string' && (
        <Field label="Question">
          <textarea key={text} name="question" rows={2} required defaultValue={draft.input} />
        </Field>
      )}
      {duplicates.length > 0 && (
        <Callout tone="warn">
          <ul>
            {duplicates.slice(0, 3).map((duplicate) => (
              <li key={duplicate.id}>
                Near {duplicate.id}, with {overlapText(duplicate.likeness)}
                {duplicate.question && (
                  <>
                    : <q dir="auto">{duplicate.question}</q>
                  </>
                )}
              </li>
            ))}
          </ul>
        </Callout>
      )}
      <Field label="A right answer says" hint="optional, for the judge">
        <input name="reference" autocomplete="off" autofocus />
      </Field>
      <div class="row fill">
        <Field label="Category">
          <select name="category" required>
            <option value="">Choose one</option>
            {categories.map((name) => (
              <option key={name} value={name} selected={name === view.category}>
                {name}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Must contain" hint="optional">
          <input name="must" autocomplete="off" />
        </Field>
        <Field label="Must not contain" hint="optional">
          <input name="never" autocomplete="off" />
        </Field>
      </div>
    </ConfirmDialog>
  );
}
