import type { VNode } from 'preact';
import type { AlertView } from '../../api/online/report.ts';
import { dayText } from '../format.ts';
import { suitePath } from '../router.ts';
import { Badge, type Tone } from './layout.tsx';

const KINDS: Record<AlertView['kind'], [title: string, page: string, tone: Tone]> = {
  drop: ['quality dropped', 'online', 'bad'],
  criterion: ['criterion failed', 'review', 'bad'],
  failures: ['failures to read', 'review', 'warn'],
  signal: ['signal', 'online', 'warn'],
  no_traffic: ['no traffic', 'online', 'warn'],
  no_verdicts: ['no verdicts', 'online', 'warn'],
  judge_drift: ['judge drifted', 'health', 'bad'],
  calibration: ['calibration', 'health', 'bad'],
  release_moved: ['release moved', 'health', 'bad'],
};

export function Alerts({ alerts }: { alerts: AlertView[] }): VNode {
  return (
    <ul class="list">
      {alerts.map(({ id, kind, suite, text, openedOn }) => {
        const [title, page, tone] = KINDS[kind];
        return (
          <li key={id} class="stack tight">
            <div class="row middle small">
              <Badge word={title} tone={tone} />
              <a href={suitePath(suite, page)}>{suite}</a>
              <span class="muted">since {dayText(openedOn)}</span>
            </div>
            <p>{text}</p>
          </li>
        );
      })}
    </ul>
  );
}
