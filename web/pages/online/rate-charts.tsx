import type { VNode } from 'preact';
import type { OnlineReport } from '../../../api/online/views.ts';
import type { OnlineDay } from '../../../evals/online/daily-scores.ts';
import { formatCount, formatDollars, formatRateRange, orDash } from '../../../format/numbers.ts';
import { NEW_GRADER_LABEL } from '../../../format/online.ts';
import { formatDay } from '../../../format/time.ts';
import { daysBefore } from '../../../util/days.ts';
import { formatPercent, pluralize } from '../../../util/wording.ts';
import { AlertBadge } from '../../components/alerts.tsx';
import { Empty, StatList } from '../../components/layout.tsx';
import { Plot, type PlotProps } from '../../components/plot.tsx';
import type { ChartFrame } from './chart-frame.ts';

const inPercent = (range: [number, number] | null): [number, number] | null =>
  range && [100 * range[0], 100 * range[1]];
const rangeText = (range: [number, number] | null): string => orDash(range, (ends) => `${formatRateRange(ends)}%`);

export function OverallChart({
  report: { overall, days, last },
  frame,
}: {
  report: OnlineReport;
  frame: ChartFrame;
}): VNode {
  const latest = overall.findLast(({ weekRate }) => weekRate !== null);
  const week = <T extends { day: string }>(rows: T[]): T[] =>
    rows.filter(({ day }) => day > daysBefore(overall.at(-1)?.day ?? last, 7));
  const sum = <T,>(rows: T[], of: (row: T) => number): number => rows.reduce((all, row) => all + of(row), 0);
  const conversations = sum(week(overall), (day) => day.conversations);
  const graderChangeDays = new Set(days.filter(({ breaks }) => breaks).map(({ day }) => day));
  const points = overall.flatMap(({ day, weekRate, weekRange, conversations: count }) =>
    weekRate === null
      ? []
      : {
          x: Date.parse(day),
          y: 100 * weekRate,
          band: inPercent(weekRange),
          breaks: graderChangeDays.has(day),
          href: frame.linkTo(day),
          title: `${formatDay(day)}: ${formatPercent(weekRate)} over 7 days. ${formatCount(count)} conversations that day.`,
        },
  );
  return (
    <>
      <StatList
        items={[
          ['7-day rate', orDash(latest?.weekRate, formatPercent), rangeText(latest?.weekRange ?? null)],
          [
            'Conversations in 7 days',
            formatCount(conversations),
            `${formatCount(sum(week(days), ({ judged }) => judged))} judged`,
          ],
          [
            'Fit no category',
            formatPercent(sum(week(overall), ({ unmatched }) => unmatched) / (conversations || 1)),
            'A rise shows drift',
          ],
          [
            'Spent on judging',
            week(overall).some(({ usd }) => usd === null)
              ? '–'
              : formatDollars(sum(week(overall), ({ usd }) => usd ?? 0)),
            `${formatCount(sum(week(overall), ({ calls }) => calls))} calls`,
          ],
        ]}
      />
      <Plot
        {...frame}
        label="The overall 7-day rate"
        points={points}
        covers={[100, ...points.flatMap(({ band }) => band ?? [])]}
        bounds={[0, 100]}
        yText={(y) => `${y}%`}
        marks={[...graderChangeMarks(days), ...(frame.marks ?? [])]}
      />
    </>
  );
}

function graderChangeMarks(days: OnlineDay[]): NonNullable<PlotProps['marks']> {
  return [...new Set(days.filter(({ breaks }) => breaks).map(({ day }) => day))].map((day) => ({
    x: Date.parse(day),
    label: NEW_GRADER_LABEL,
  }));
}

export function CategoryChart({
  name,
  mustPass,
  judged,
  report,
  frame,
}: OnlineReport['categories'][number] & { report: OnlineReport; frame: ChartFrame }): VNode {
  const scoredDays = report.days.filter(({ category, week }) => category === name && week.rate !== null);
  const latest = scoredDays.at(-1);
  const points = scoredDays.map(({ day, week, passed, judged: count, breaks }) => ({
    x: Date.parse(day),
    y: 100 * (week.rate ?? 0),
    band: inPercent(week.range),
    breaks,
    href: frame.linkTo(day, name),
    title: `${formatDay(day)}: ${passed} of ${count} passed. 7 days: ${week.passed} of ${week.judged}, ${rangeText(week.range)}.`,
  }));
  return (
    <div>
      <div class="spread">
        <h3>
          {name} {mustPass && <span class="muted">must-pass</span>}
        </h3>
        <span class="row middle">
          {report.alerts.map(
            (alert) => alert.kind === 'drop' && alert.category === name && <AlertBadge key={alert.id} alert={alert} />,
          )}
          <strong>{orDash(latest?.week.rate, formatPercent)}</strong>
        </span>
      </div>
      {latest ? (
        <>
          <Plot
            {...frame}
            label={`The 7-day rate of ${name}`}
            points={points}
            dots={scoredDays.flatMap(({ day, rate }) =>
              rate === null ? [] : { x: Date.parse(day), y: 100 * rate, title: '' },
            )}
            covers={[100, 90, ...(points.at(-1)?.band ?? [])]}
            bounds={[0, 100]}
            yText={(y) => `${y}%`}
            marks={[...graderChangeMarks(scoredDays), ...(frame.marks ?? [])]}
          />
          <p class="caption">
            {latest.visibleDrop === null
              ? 'Too few to show any drop.'
              : `This sample can show a drop of ${pluralize(latest.visibleDrop, 'point')}.`}
          </p>
        </>
      ) : (
        <Empty>{judged ? 'Nothing was judged on these days.' : 'It has no rubric or no judge, and so no score.'}</Empty>
      )}
    </div>
  );
}
