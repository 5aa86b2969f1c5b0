import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RoundView, TaskView } from '../../../api/labels/views.ts';
import type { PassFailLabel, RoundPurpose } from '../../../evals/review/labelling.ts';
import { captionCalls } from '../../../format/conversation.ts';
import { LABEL_QUESTION, rubricParagraphs } from '../../../format/review.ts';
import { formatDate } from '../../../format/time.ts';
import { fetchJson, useAsyncAction, useFetch, withQuery } from '../../api.ts';
import { Button } from '../../components/controls.tsx';
import { CallList } from '../../components/conversation.tsx';
import { Badge, Callout, Card, Empty, Loaded, SuitePage } from '../../components/layout.tsx';
import { usePermissionRefusal } from '../../session.ts';
import { useShortcuts } from '../../shortcuts.ts';

const DESCRIPTIONS: Record<RoundPurpose, string> = {
  audit:
    'Each week, 30 conversations that the judge passed and 30 that it failed, shuffled. You are not told which is which.',
  calibration:
    "200 conversations at random, each labelled by two people who do not see each other's labels. A third settles a split.",
};

export function LabellingPage({ suite, purpose }: { suite: string; purpose: RoundPurpose }): VNode {
  const data = useFetch<RoundView[]>(withQuery('/api/labels', { suite }), 0);
  const { error, run } = useAsyncAction();
  const refusal = usePermissionRefusal('label', 'label');
  const draw = (
    <Button refusal={refusal} onClick={() => run(() => fetchJson('/api/labels', { suite, purpose }).then(data.reload))}>
      Draw a new round
    </Button>
  );
  return (
    <SuitePage suite={suite} page={purpose}>
      <p class="muted">{DESCRIPTIONS[purpose]}</p>
      {error && <Callout tone="bad">{error}</Callout>}
      <Loaded data={data}>
        {(rounds) => {
          const round = rounds.find((one) => one.purpose === purpose);
          if (round) return <LabellingRound key={round.id} first={round} draw={draw} mayLabel={!refusal} />;
          return (
            <>
              <Empty>No round has been drawn yet. It is drawn from conversations that the judge has graded.</Empty>
              {draw}
            </>
          );
        }}
      </Loaded>
    </SuitePage>
  );
}

function LabellingRound({ first, draw, mayLabel }: { first: RoundView; draw: VNode; mayLabel: boolean }): VNode {
  const path = `/api/labels/${first.id}/task`;
  const [view, setView] = useState<TaskView>();
  const [labelled, setLabelled] = useState<number[]>([]);
  const { error, run } = useAsyncAction();
  const show = (position?: number): void => run(() => fetchJson<TaskView>(withQuery(path, { position })).then(setView));
  useEffect(() => {
    if (mayLabel) show();
  }, []);

  const { round = first, task } = view ?? {};
  const submitLabel = (label: PassFailLabel): void =>
    run(async () => {
      if (!task) return;
      setView(await fetchJson<TaskView>(path, { position: task.position, label }));
      setLabelled([...labelled, task.position]);
    });
  const back = (): void => {
    show(labelled.at(-1));
    setLabelled(labelled.slice(0, -1));
  };
  useShortcuts({
    p: () => submitLabel('pass'),
    f: () => submitLabel('fail'),
    u: labelled.length > 0 ? back : undefined,
  });

  const { day, keptUntil, tasks, done, split, mine, left, result } = round;
  return (
    <>
      <div class="stack tight">
        <p class="small">
          The round of {formatDate(day)}: {done} of {tasks} done{split > 0 && `, ${split} split`}. You have labelled{' '}
          {mine}, and have {left} left.
        </p>
        {round.purpose === 'calibration' && keptUntil && (
          <p class="muted small">
            Pull the labels into the project by {formatDate(keptUntil)}, when their conversations begin to be deleted.
          </p>
        )}
        <progress aria-label="Your progress" value={mine + left === 0 ? 1 : mine / (mine + left)} />
      </div>
      {error && <Callout tone="bad">{error}</Callout>}
      {result && <Callout tone={result.drifted ? 'bad' : 'good'}>{result.text}</Callout>}
      {task ? (
        <div class="columns">
          <Card
            title={`Conversation ${task.position}`}
            hint={LABEL_QUESTION}
            aside={task.mine && <Badge word={`you said ${task.mine}`} />}
          >
            <div class="row">
              <Button shortcut="p" onClick={() => submitLabel('pass')}>
                Pass
              </Button>
              <Button shortcut="f" onClick={() => submitLabel('fail')}>
                Fail
              </Button>
              {labelled.length > 0 && (
                <Button shortcut="u" onClick={back}>
                  Go back
                </Button>
              )}
            </div>
            <CallList key={task.position} calls={captionCalls(task.calls)} open />
          </Card>
          <Card title={`The rubric of ${task.category}`}>
            {rubricParagraphs(task.rubric).map((paragraph) => (
              <p key={paragraph} class="small">
                {paragraph}
              </p>
            ))}
          </Card>
        </div>
      ) : (
        (view || !mayLabel) && (
          <>
            {!result && mayLabel && (
              <Empty>
                Nothing is left for you.
                {round.purpose === 'calibration' && (
                  <>
                    {' '}
                    <code>changeover labels pull</code> adds the settled labels to the project.
                  </>
                )}
              </Empty>
            )}
            {draw}
          </>
        )
      )}
    </>
  );
}
