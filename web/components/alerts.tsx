import type { VNode } from 'preact';
import type { AlertView } from '../../api/online/views.ts';
import type { Tone } from '../../format/status.ts';
import { formatDay } from '../../format/time.ts';
import { suitePath } from '../router.ts';
import { Badge, SUITE_PAGES } from './layout.tsx';

const ALERT_STYLES: Record<AlertView['kind'], [title: string, page: keyof typeof SUITE_PAGES, tone: Tone]> = {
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

/** A drop with a p-value above this could well be chance, so it is shown as a warning. */
const SIGNIFICANCE_LEVEL = 0.05;

function styleOf({ kind, chance }: AlertView): (typeof ALERT_STYLES)[AlertView['kind']] {
  const mayBeChance = kind === 'drop' && chance !== null && chance > SIGNIFICANCE_LEVEL;
  return mayBeChance ? ['may have dropped', 'online', 'warn'] : ALERT_STYLES[kind];
}

export const pageForAlert = ({ kind }: AlertView): keyof typeof SUITE_PAGES => ALERT_STYLES[kind][1];

export function AlertBadge({ alert }: { alert: AlertView }): VNode {
  const [title, , tone] = styleOf(alert);
  return <Badge word={title} tone={tone} />;
}

/** Severe alerts come first, and are expanded. */
export function Alerts({ alerts }: { alerts: AlertView[] }): VNode {
  const isSevere = (alert: AlertView): boolean => styleOf(alert)[2] === 'bad';
  return (
    <ul class="list">
      {alerts
        .toSorted((a, b) => Number(isSevere(b)) - Number(isSevere(a)))
        .map((alert) => {
          const { id, suite, category, subject, text, openedOn } = alert;
          const page = pageForAlert(alert);
          return (
            <li key={id}>
              <details class="alert" open={isSevere(alert) || alerts.length === 1}>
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
