import type { VNode } from 'preact';
import type { OnlineReport } from '../../../api/online/endpoints.ts';
import type { OnlineDay } from '../../../evals/online/daily-scores.ts';
import { formatCount, formatDollars, formatRateRange, orDash } from '../../../format/numbers.ts';
import { NEW_GRADER_LABEL } from '../../../format/online.ts';
import { formatDay } from '../../../format/time.ts';
import { daysBefore } from '../../../util/days.ts';
import { formatPercent, pluralize } from '../../../util/wording.ts';
import { useFetch, withQuery } from '../../api.ts';
import { AlertBadge, Alerts } from '../../components/alerts.tsx';
import { SegmentedControl } from '../../components/controls.tsx';
import { Card, Empty, Loaded, StatList, SuitePage } from '../../components/layout.tsx';
import { Plot, type PlotProps } from '../../components/plot.tsx';
import { navigate, suitePath } from '../../router.ts';
import type { ChartFrame } from './chart-frame.ts';
import { DayConversations } from './day-conversations.tsx';
import { SignalCharts } from './signals.tsx';

const PERIODS: Record<string, string> = { 35: '5 weeks', 91: '13 weeks', 365: 'A year' };

const inPoints = (range: [number, number] | null): [number, number] | null => range && [100 * range[0], 100 * range[1]];
const rangeText = (range: [number, number] | null): string => orDash(range, (ends) => `${formatRateRange(ends)}%`);

export function OnlinePage({ suite, query }: { suite: string; query: URLSearchParams }): VNode {
  const days = query.get('days') ?? '35';
  const data = useFetch<OnlineReport>(withQuery('/api/online', { suite, days }), 60_000);
  const linkTo: ChartFrame['linkTo'] = (day, category, signal) =>
    suitePath(suite, 'online', { days, day, category, signal });
  const day = query.get('day');
  return (
    <SuitePage suite={suite} page="online">
      <Loaded data={data}>
        {(report) => {
          const frame: ChartFrame = {
            x: [Date.parse(report.overall[0]?.day ?? report.first), Date.parse(report.last)],
            xText: (time) => formatDay(new Date(time).toISOString()),
            marks: [
              ...new Map(
                report.moves.map((move) => [
                  move.day,
                  { x: Date.parse(move.day), label: move.ending === 'switched' ? 'switch' : 'rollback' },
                ]),
              ).values(),
            ],
            linkTo,
          };
          const period = (
            <SegmentedControl
              label="Period"
              options={PERIODS}
              value={days}
              onChange={(length) => navigate(suitePath(suite, 'online', { days: length }))}
            />
          );
          return (
            <>
              {report.alerts.length > 0 && (
                <Card title="Alerts">
                  <Alerts alerts={report.alerts} />
                </Card>
              )}
              {report.overall.length === 0 ? (
                <Empty>
                  No day has been scored yet. Each day's traffic is sampled and judged an hour after the day ends, in{' '}
                  {report.timezone}.
                </Empty>
              ) : (
                <>
                  <Card
                    title="All categories"
                    hint="The 7-day pass rate, weighted back to traffic, with its 95% range."
                    aside={period}
                  >
                    <Overall report={report} frame={frame} />
                  </Card>
                  <Card
                    title="By category"
                    hint="The line is the 7-day rate, and the small dots are single days. Click a day to read its conversations."
                  >
                    <div class="multiples">
                      {report.categories.map((category) => (
                        <Category key={category.name} {...category} report={report} frame={frame} />
                      ))}
                    </div>
                  </Card>
                  <SignalCharts report={report} frame={frame} />
                </>
              )}
            </>
          );
        }}
      </Loaded>
      {day && (
        <DayConversations
          suite={suite}
          day={day}
          category={query.get('category') ?? undefined}
          signal={query.get('signal') ?? undefined}
          linkTo={linkTo}
          onClose={() => navigate(suitePath(suite, 'online', { days }), true)}
        />
      )}
    </SuitePage>
  );
}

function Overall({ report: { overall, days, last }, frame }: { report: OnlineReport; frame: ChartFrame }): VNode {
  const latest = overall.findLast(({ weekRate }) => weekRate !== null);
  const week = <T extends { day: string }>(rows: T[]): T[] =>
    rows.filter(({ day }) => day > daysBefore(overall.at(-1)?.day ?? last, 7));
  const sum = <T,>(rows: T[], of: (row: T) => number): number => rows.reduce((all, row) => all + of(row), 0);
  const conversations = sum(week(overall), (day) => day.conversations);
  const broken = new Set(days.filter(({ breaks }) => breaks).map(({ day }) => day));
  const points = overall.flatMap(({ day, weekRate, weekRange, conversations: count }) =>
    weekRate === null
      ? []
      : {
          x: Date.parse(day),
          y: 100 * weekRate,
          band: inPoints(weekRange),
          breaks: broken.has(day),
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
        marks={[...judgeMarks(days), ...(frame.marks ?? [])]}
      />
    </>
  );
}

function judgeMarks(days: OnlineDay[]): NonNullable<PlotProps['marks']> {
  return [...new Set(days.filter(({ breaks }) => breaks).map(({ day }) => day))].map((day) => ({
    x: Date.parse(day),
    label: NEW_GRADER_LABEL,
  }));
}

function Category({
  name,
  mustPass,
  judged,
  report,
  frame,
}: OnlineReport['categories'][number] & { report: OnlineReport; frame: ChartFrame }): VNode {
  const own = report.days.filter(({ category, week }) => category === name && week.rate !== null);
  const latest = own.at(-1);
  const points = own.map(({ day, week, passed, judged: count, breaks }) => ({
    x: Date.parse(day),
    y: 100 * (week.rate ?? 0),
    band: inPoints(week.range),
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
            dots={own.flatMap(({ day, rate }) =>
              rate === null ? [] : { x: Date.parse(day), y: 100 * rate, title: '' },
            )}
            covers={[100, 90, ...(points.at(-1)?.band ?? [])]}
            bounds={[0, 100]}
            yText={(y) => `${y}%`}
            marks={[...judgeMarks(own), ...(frame.marks ?? [])]}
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
