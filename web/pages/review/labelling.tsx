import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RoundView, TaskView } from '../../../api/online/labels.ts';
import type { Label, Purpose } from '../../../evals/review/audit.ts';
import { captioned } from '../../../traffic/captions.ts';
import { call, useData, useWork, withQuery } from '../../api.ts';
import { dayText } from '../../format.ts';
import { useKeys } from '../../keys.ts';
import { Action } from '../../parts/controls.tsx';
import { Conversation } from '../../parts/conversation.tsx';
import { Badge, Card, Empty, Loaded, Note, SuitePage } from '../../parts/layout.tsx';
import { useRefusal } from '../../session.ts';

const ABOUT: Record<Purpose, string> = {
  audit:
    'Each week, 30 conversations that the judge passed and 30 that it failed, shuffled. You are not told which is which.',
  calibration:
    "200 conversations at random, each labelled by two people who do not see each other's labels. A third settles a split.",
};

export function Labelling({ suite, purpose }: { suite: string; purpose: Purpose }): VNode {
  const data = useData<RoundView[]>(withQuery('/api/labels', { suite }), 0);
  const { error, run } = useWork();
  const refusal = useRefusal('label', 'label');
  const draw = (
    <Action refusal={refusal} onClick={() => run(() => call('/api/labels', { suite, purpose }).then(data.reload))}>
      Draw a new round
    </Action>
  );
  return (
    <SuitePage suite={suite} page={purpose}>
      <p class="muted">{ABOUT[purpose]}</p>
      {error && <Note tone="bad">{error}</Note>}
      <Loaded data={data}>
        {(rounds) => {
          const round = rounds.find((one) => one.purpose === purpose);
          if (round) return <Round key={round.id} first={round} draw={draw} mayLabel={!refusal} />;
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

function Round({ first, draw, mayLabel }: { first: RoundView; draw: VNode; mayLabel: boolean }): VNode {
  const path = `/api/labels/${first.id}/task`;
  const [view, setView] = useState<TaskView>();
  const [labelled, setLabelled] = useState<number[]>([]);
  const { error, run } = useWork();
  const show = (position?: number): void => run(() => call<TaskView>(withQuery(path, { position })).then(setView));
  useEffect(() => {
    if (mayLabel) show();
  }, []);

  const { round = first, task } = view ?? {};
  const give = (label: Label): void =>
    run(async () => {
      if (!task) return;
      setView(await call<TaskView>(path, { position: task.position, label }));
      setLabelled([...labelled, task.position]);
    });
  const back = (): void => {
    show(labelled.at(-1));
    setLabelled(labelled.slice(0, -1));
  };
  useKeys({ p: () => give('pass'), f: () => give('fail'), u: labelled.length > 0 ? back : undefined });

  const { day, keptUntil, tasks, done, split, mine, left, result } = round;
  return (
    <>
      <div class="stack tight">
        <p class="small">
          The round of {dayText(day, true)}: {done} of {tasks} done{split > 0 && `, ${split} split`}. You have labelled{' '}
          {mine}, and have {left} left.
        </p>
        {round.purpose === 'calibration' && keptUntil && (
          <p class="muted small">
            Pull the labels into the project by {dayText(keptUntil, true)}, when their conversations begin to be
            deleted.
          </p>
        )}
        <progress aria-label="Your progress" value={mine + left === 0 ? 1 : mine / (mine + left)} />
      </div>
      {error && <Note tone="bad">{error}</Note>}
      {result && <Note tone={result.drifted ? 'bad' : 'good'}>{result.text}</Note>}
      {task ? (
        <div class="columns">
          <Card
            title={`Conversation ${task.position}`}
            hint="Does every answer meet the rubric?"
            aside={task.mine && <Badge word={`you said ${task.mine}`} />}
          >
            <div class="row">
              <Action shortcut="p" onClick={() => give('pass')}>
                Pass
              </Action>
              <Action shortcut="f" onClick={() => give('fail')}>
                Fail
              </Action>
              {labelled.length > 0 && (
                <Action shortcut="u" onClick={back}>
                  Go back
                </Action>
              )}
            </div>
            <Conversation key={task.position} calls={captioned(task.calls)} open />
          </Card>
          <Card title={`The rubric of ${task.category}`}>
            {task.rubric
              .replace(/^# .*/, '')
              .split(/\n\s*\n|\n(?=\W*\p{Lu}[\p{Lu}_\d]+\W*:)/u)
              .map(
                (paragraph) =>
                  paragraph.trim() && (
                    <p key={paragraph} class="small">
                      {paragraph}
                    </p>
                  ),
              )}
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
