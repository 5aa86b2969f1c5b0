import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Confirmation, ConversationView } from '../../../api/online/review.ts';
import { percent } from '../../../evals/words.ts';
import { captioned, defaultDraft, draftTitle } from '../../../traffic/captions.ts';
import { call, useData, useWork, withQuery } from '../../api.ts';
import { moment } from '../../format.ts';
import { useKeys } from '../../keys.ts';
import { Action, Confirm, Field } from '../../parts/controls.tsx';
import { Conversation } from '../../parts/conversation.tsx';
import { Badge, Card, Loaded, Note } from '../../parts/layout.tsx';
import { Reasons } from '../../parts/messages.tsx';
import { useRefusal } from '../../session.ts';
import { DraftText } from './draft.tsx';

interface ReaderProps {
  suite: string;
  id: string;
  onReviewed: (outcome: string) => void;
}

export function Reader({ suite, id, onReviewed }: ReaderProps): VNode {
  const data = useData<ConversationView>(withQuery('/api/conversation', { suite, conversation: id }), 0);
  const [drafting, setDrafting] = useState(false);
  const { error, run } = useWork();
  const view = data.value;
  const refusal =
    useRefusal('review', 'review') ??
    (view?.review?.case ? `${view.review.by} made it the case ${view.review.case}.` : undefined);
  const noTurn = view?.drafts.length === 0 ? 'It has no answered turn.' : undefined;
  const dismiss = (): void =>
    run(() => call('/api/review/dismiss', { suite, conversation: id }).then(() => onReviewed('Dismissed.')));
  useKeys(view && !refusal ? { d: dismiss, c: noTurn ? undefined : () => setDrafting(true) } : {});

  return (
    <div class="stack">
      <Loaded data={data}>
        {({ category, at, model, calls, grade, signals }) => (
          <Card
            title={category ?? 'No category'}
            hint={[moment(at), model, ...signals.map((name) => name.replaceAll('_', ' '))].filter(Boolean).join(' · ')}
            aside={grade && <Badge word={grade.outcome} />}
          >
            {error && <Note tone="bad">{error}</Note>}
            <div class="row">
              <Action kind="primary" shortcut="c" refusal={refusal ?? noTurn} onClick={() => setDrafting(true)}>
                Make it a case
              </Action>
              <Action shortcut="d" refusal={refusal} onClick={dismiss}>
                Dismiss
              </Action>
            </div>
            <Reasons reasons={grade?.reasons ?? []} />
            <Conversation calls={captioned(calls)} open />
          </Card>
        )}
      </Loaded>
      {drafting && view && <Drafting view={view} onReviewed={onReviewed} onClose={() => setDrafting(false)} />}
    </div>
  );
}

function Drafting({
  view,
  onReviewed,
  onClose,
}: Pick<ReaderProps, 'onReviewed'> & { view: ConversationView; onClose: () => void }): VNode | null {
  const { suite, id, drafts, categories } = view;
  const [turn, setTurn] = useState(defaultDraft(drafts));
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
    const confirmed = await call<{ case: { id: string } }>('/api/review/confirm', {
      suite,
      conversation: id,
      text,
      edits,
    } satisfies Confirmation);
    onReviewed(`It is the case ${confirmed.case.id}. "changeover review pull" writes it into the project.`);
  };
  return (
    <Confirm title="Make it a golden case?" verb="Confirm the text" onConfirm={confirm} onClose={onClose}>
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
        <Note tone="warn">
          <ul>
            {duplicates.slice(0, 3).map((near) => (
              <li key={near.id}>
                Near {near.id}, with {percent(near.likeness, 0)} of its words
                {near.question && (
                  <>
                    : <q dir="auto">{near.question}</q>
                  </>
                )}
              </li>
            ))}
          </ul>
        </Note>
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
    </Confirm>
  );
}
