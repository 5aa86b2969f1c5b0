import type { VNode } from 'preact';
import type { PairSide, PairView } from '../../../api/pairs.ts';
import type { RolloutReport } from '../../../api/shapes.ts';
import { SKIPS, type Skip } from '../../../evals/shadow/skips.ts';
import type { Message } from '../../../models/message.ts';
import { type Captioned, captioned, HEADINGS } from '../../../traffic/captions.ts';
import type { CallKind } from '../../../traffic/transcript.ts';
import { sentence } from '../../format.ts';
import { Conversation } from '../../parts/conversation.tsx';
import { Badge, Note } from '../../parts/layout.tsx';
import { Reasons, Side } from '../../parts/messages.tsx';
import { suitePath } from '../../router.ts';

const OUTCOMES: Record<string, string> = { win: 'better', loss: 'worse', tie: 'tie' };

/** One conversation of the shadow, with both releases' answers to each turn. */
export function Pair({ rollout, pair }: { rollout: RolloutReport; pair: PairView }): VNode {
  const { conversation, category, outcome, turns, after } = pair;
  const kindsBefore = (at: number): CallKind[] =>
    turns.slice(0, at).flatMap((turn) => (turn.side ? [] : (turn.before[0] ?? turn).kind));
  return (
    <article class="exhibit stack tight">
      <div class="spread">
        <h3>
          <a href={suitePath(rollout.suite, 'conversation', { id: conversation })}>{conversation}</a>{' '}
          <span class="muted">{category}</span>
        </h3>
        <Badge
          word={OUTCOMES[outcome] ?? 'not compared'}
          tone={outcome === 'win' ? 'good' : outcome === 'loss' ? 'bad' : 'plain'}
        />
      </div>
      {turns.map((turn, at) => (
        <Turn key={at} rollout={rollout} turn={turn} earlier={kindsBefore(at)} />
      ))}
      {after.length > 0 && <Conversation calls={captioned(after, kindsBefore(turns.length))} />}
    </article>
  );
}

interface TurnProps {
  rollout: RolloutReport;
  turn: PairView['turns'][number];
  earlier: CallKind[];
}

function Turn({ rollout, turn, earlier }: TurnProps): VNode {
  const { before, kind, asked, side, baseline, candidate, sides, replayed, comparison, skipped, stopped } = turn;
  const calls = captioned([...before, { kind, turn: turn.turn, asked, ending: 'answered' }], earlier);
  const resumed = kind === 'step' ? 'Both go on from the recording here' : undefined;
  return (
    <>
      {before.length > 0 && <Conversation calls={calls.slice(0, -1)} />}
      <div class={side ? 'stack tight apart' : 'stack tight'}>
        <Conversation
          calls={calls.slice(-1).map((call) => ({ ...call, heading: call.heading ?? resumed, side: false }))}
        />
        <div class="sides">
          <Side title={replayed ? 'Baseline, replayed' : 'Baseline'} model={rollout.baseline}>
            <Conversation calls={byAgent(baseline, sides.baseline)} />
          </Side>
          <Side title="Candidate" model={rollout.candidate}>
            <Conversation calls={byAgent(candidate ?? [], sides.candidate)} />
            {skipped ? (
              <p class="muted small">Not compared: it is one of the turns {reasonFor(skipped)}</p>
            ) : (
              stopped && <p class="muted small">Compared up to this step, {reasonFor(stopped)}</p>
            )}
          </Side>
        </div>
        {turn.writes.map((write, at) => (
          <Note key={at} tone="warn">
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
    </>
  );
}

function reasonFor(skip: Skip): string {
  const { why, remedy = '' } = SKIPS[skip];
  return `${why}. ${remedy}`;
}

/** An answer, split where another agent took over. */
function byAgent(messages: Message[], { handoffs, failure }: PairSide): Captioned[] {
  return [0, ...handoffs].map((from, at) => ({
    heading: at > 0 ? HEADINGS.handoff : undefined,
    side: false,
    messages: messages.slice(from, handoffs[at]),
    remarks: failure && at === handoffs.length ? [`No usable answer: ${failure}.`] : [],
  }));
}
