import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PairView } from '../../../api/exhibits.ts';
import type { ShadowGate } from '../../../evals/gates/shadow.ts';
import type { ShadowFigures } from '../../../evals/shadow/figures.ts';
import { percent } from '../../../evals/words.ts';
import { dollars, known, milliseconds, sentence, whole } from '../../format.ts';
import { Pages, Switch } from '../../parts/controls.tsx';
import { Badge, Card, Figures, Note, Table } from '../../parts/layout.tsx';
import { Messages, Reasons, Side } from '../../parts/messages.tsx';
import { suitePath } from '../../router.ts';
import type { StepProps } from './rollout.tsx';
import { pairOf } from './suite.tsx';

const OUTCOMES: Record<string, string> = { win: 'better', loss: 'worse', tie: 'tie' };

export function ShadowStep({ rollout, gate, path }: StepProps<ShadowGate & ShadowFigures>): VNode {
  const categories = Object.entries(gate.categories);
  const sum = (of: 'wins' | 'ties' | 'losses'): number => categories.reduce((all, [, own]) => all + own[of], 0);
  const writes = gate.divergences + gate.omittedWrites;
  const [outcome, setOutcome] = useState<'writes' | 'loss' | 'win' | 'tie'>(
    writes > 0 ? 'writes' : sum('losses') > 0 ? 'loss' : sum('wins') > 0 ? 'win' : 'tie',
  );
  const skipped = Object.entries(gate.skipped).filter(([, count]) => count > 0);

  const rows = categories.map(([name, { wins, ties, losses, unscored, skipped: left, verdict, mustPass }]) => [
    <>
      <strong>{name}</strong>
      {mustPass && <small>must-pass</small>}
    </>,
    <Badge word={verdict} />,
    <div class="track wide" role="img" aria-label={`${losses} worse, ${ties} tied, ${wins} better`}>
      <span class="worse" style={{ flexGrow: losses }} />
      <span class="tied" style={{ flexGrow: ties }} />
      <span class="better" style={{ flexGrow: wins }} />
    </div>,
    losses,
    ties,
    wins,
    unscored + left,
  ]);

  return (
    <>
      <Card
        title="Real conversations, by category"
        hint={`${whole(gate.conversations)} were replayed on the candidate. One counts as better or worse only if the judge says so in both orders.`}
      >
        <Table
          label="Categories"
          columns={['Category', 'Verdict', 'Worse, tied and better', '>Worse', '>Tied', '>Better', '>Not compared']}
          rows={rows}
        />
        {skipped.length > 0 && (
          <p class="muted small">
            Skipped: {skipped.map(([why, count]) => `${count} ${why.replaceAll('_', ' ')}`).join(', ')}.
          </p>
        )}
      </Card>
      <Card
        title="Side by side"
        hint={`${gate.divergences} writes diverged and ${gate.omittedWrites} were left out. The shadow ran none of them.`}
        aside={
          <Switch
            label="Outcome"
            value={outcome}
            onChange={setOutcome}
            options={{
              writes: `Writes ${writes}`,
              loss: `Worse ${sum('losses')}`,
              win: `Better ${sum('wins')}`,
              tie: `Tied ${sum('ties')}`,
            }}
          />
        }
      >
        <Pages<PairView>
          key={outcome}
          path={`${path}/pairs`}
          query={{ outcome }}
          empty="There is none, or their conversations have been deleted."
        >
          {({ conversation, category, outcome: own, turns }) => (
            <article key={conversation} class="exhibit stack tight">
              <div class="spread">
                <h3>
                  <a href={suitePath(rollout.suite, 'conversation', { id: conversation })}>{conversation}</a>{' '}
                  <span class="muted">{category}</span>
                </h3>
                <Badge word={OUTCOMES[own] ?? own} tone={own === 'win' ? 'good' : own === 'loss' ? 'bad' : 'plain'} />
              </div>
              {turns.map(({ asked, baseline, candidate, comparison, skipped: why, writes: differing }, at) => (
                <div key={at} class="stack tight">
                  <Messages messages={asked} />
                  <div class="sides">
                    <Side title="Baseline" model={rollout.baseline}>
                      <Messages messages={baseline} />
                    </Side>
                    <Side title="Candidate" model={rollout.candidate}>
                      <Messages messages={candidate ?? []} />
                      {why && <p class="muted small">Not compared: {why.replaceAll('_', ' ')}.</p>}
                    </Side>
                  </div>
                  {differing.map((write) => (
                    <Note key={write} tone="warn">
                      The candidate {write}.
                    </Note>
                  ))}
                  <Reasons
                    reasons={(comparison?.reasons ?? []).map((reason, order) =>
                      comparison?.consistent === undefined
                        ? sentence(reason)
                        : `With the ${order === 0 ? 'baseline' : 'candidate'} as A: ${reason}`,
                    )}
                  />
                </div>
              ))}
            </article>
          )}
        </Pages>
      </Card>
      <Card title="Cost and latency of the candidate">
        <Figures
          items={[
            pairOf('Cost of a conversation', gate.costUsd.baseline, gate.costUsd.candidate, dollars),
            pairOf('Latency of a turn', gate.latencyMs.baseline, gate.latencyMs.candidate, milliseconds),
            pairOf('Characters in an answer', gate.length.baseline, gate.length.candidate, whole),
            [
              'Order consistency',
              known(gate.orderConsistency, (share) => percent(share, 0)),
              'The judge agreed with itself',
            ],
          ]}
        />
      </Card>
    </>
  );
}
