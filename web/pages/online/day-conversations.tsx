import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ConversationListView } from '../../../api/review/views.ts';
import { formatDate } from '../../../format/time.ts';
import { daysBefore } from '../../../util/days.ts';
import { pluralize } from '../../../util/wording.ts';
import { useFetch, withQuery } from '../../api.ts';
import { Empty, Loaded } from '../../components/layout.tsx';
import { suitePath } from '../../router.ts';
import { ConversationSummaryRow } from '../review/queue.tsx';
import type { ChartFrame } from './chart-frame.ts';

interface DayConversationsProps extends Pick<ChartFrame, 'linkTo'> {
  suite: string;
  day: string;
  category?: string;
  signal?: string;
  onClose: () => void;
}

/** A dialog that lists the conversations of one point on a chart. */
export function DayConversations({ suite, day, category, signal, linkTo, onClose }: DayConversationsProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const data = useFetch<ConversationListView>(
    withQuery('/api/online/conversations', { suite, day, category, signal, limit: 200 }),
    0,
  );
  return (
    <dialog ref={dialog} class="drawer" aria-labelledby="day-title" onClose={onClose}>
      <div class="stack">
        <div class="spread">
          <h2 id="day-title">{[category ?? 'All categories', signal, formatDate(day)].filter(Boolean).join(' · ')}</h2>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        </div>
        <Loaded data={data}>
          {({ total, conversations }) => (
            <>
              <div class="spread small">
                <a href={linkTo(daysBefore(day, 1), category, signal)}>Day before</a>
                <span class="muted">
                  {pluralize(total, 'conversation')}
                  {total > conversations.length && `, the first ${conversations.length} shown`}
                </span>
                <a href={linkTo(daysBefore(day, -1), category, signal)}>Day after</a>
              </div>
              {total === 0 && <Empty>There is none, or they are past their retention.</Empty>}
              <ul class="entries">
                {conversations.map((entry) => (
                  <li key={entry.id}>
                    <a href={suitePath(suite, 'conversation', { id: entry.id })}>
                      <ConversationSummaryRow entry={entry} />
                    </a>
                  </li>
                ))}
              </ul>
            </>
          )}
        </Loaded>
      </div>
    </dialog>
  );
}
