import type { VNode } from 'preact';
import type { AlertView } from '../../api/online/endpoints.ts';
import type { Tone } from '../../format/status.ts';
import { formatDay } from '../../format/time.ts';
import { suitePath } from '../router.ts';
import { Badge, SUITE_PAGES } from './layout.tsx';

const KINDS: Record<AlertView['kind'], [title: string, page: keyof typeof SUITE_PAGES, tone: Tone]> = {
  drop: ['dropped', 'online', 'bad'],
  criterion: ['criterion failed', 'review', 'bad'],
  failures: ['failures to read', 'review', 'warn'],
  signal: ['signal', 'online', 'warn'],
  no_traffic: ['no traffic', 'online', 'warn'],
  prompt_match: ['prompt not recognised', 'online', 'bad'],
  no_verdicts: ['no verdicts', 'online', 'warn'],
  judge_drift: ['judge drifted', 'health', 'bad'],
  calibration: ['calibration', 'health', 'bad'],
  release_moved: ['release moved', 'health', 'bad'],
};

/** Above this, steady traffic would often give as bad a week. */
const LIKELY_CHANCE = 0.05;

function kindOf({ kind, evidence }: AlertView): (typeof KINDS)[AlertView['kind']] {
  const doubtful = kind === 'drop' && 'chance' in evidence && Number(evidence.chance) > LIKELY_CHANCE;
  return doubtful ? ['may have dropped', 'online', 'warn'] : KINDS[kind];
}

export const pageForAlert = ({ kind }: AlertView): keyof typeof SUITE_PAGES => KINDS[kind][1];

export function AlertBadge({ alert }: { alert: AlertView }): VNode {
  const [title, , tone] = kindOf(alert);
  return <Badge word={title} tone={tone} />;
}

/** The grave ones come first, with their evidence open. */
export function Alerts({ alerts }: { alerts: AlertView[] }): VNode {
  const isGrave = (alert: AlertView): boolean => kindOf(alert)[2] === 'bad';
  return (
    <ul class="list">
      {alerts
        .toSorted((a, b) => Number(isGrave(b)) - Number(isGrave(a)))
        .map((alert) => {
          const { id, suite, category, subject, text, openedOn } = alert;
          const page = pageForAlert(alert);
          return (
            <li key={id}>
              <details class="alert" open={isGrave(alert) || alerts.length === 1}>
                <summary>
                  <AlertBadge alert={alert} /> <strong>{subject ?? category ?? suite}</strong>{' '}
                  <time dateTime={openedOn}>since {formatDay(openedOn)}</time>
                </summary>
                <p>
                  {text}{' '}
                  <a href={suitePath(suite, page)}>
                    {SUITE_PAGES[page]}: {suite}
                  </a>
                </p>
              </details>
            </li>
          );
        })}
    </ul>
  );
}
