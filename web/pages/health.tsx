import type { VNode } from 'preact';
import type { HealthView } from '../../api/online/health.ts';
import type { Estimate } from '../../evals/review/audit.ts';
import { counted, percent } from '../../evals/words.ts';
import { useData, withQuery } from '../api.ts';
import { dayText, known, rate, whole } from '../format.ts';
import { Alerts, pageOf } from '../parts/alerts.tsx';
import { Badge, Card, Empty, Figures, Loaded, Note, SuitePage, Table, When } from '../parts/layout.tsx';
import { suitePath } from '../router.ts';

const share = (value: number | null | undefined): string => known(value, (given) => percent(given, 0));
const range = (ends: [number, number] | null): string =>
  known(ends, ([low, high]) => `${share(low)} to ${share(high)}`);

const isOwn = (alert: HealthView['alerts'][number]): boolean => pageOf(alert) === 'health';

export function Health({ suite }: { suite: string }): VNode {
  return (
    <SuitePage suite={suite} page="health">
      <Loaded data={useData<HealthView>(withQuery('/api/status', { suite }), 60_000)}>
        {(health) => (
          <>
            {health.alerts.some(isOwn) && (
              <Card title="Alerts">
                <Alerts alerts={health.alerts.filter(isOwn)} />
              </Card>
            )}
            <GoldenSet {...health} />
            <Judge {...health} />
            <div class="columns">
              <Card title="Six questions">
                <ul class="list">
                  {health.questions.map(({ topic, question, answer, ok }) => (
                    <li key={topic}>
                      <div class="spread firm">
                        <h3>{question}</h3>
                        <Badge word={ok ? 'fine' : 'look'} tone={ok ? 'good' : 'warn'} />
                      </div>
                      <p class="muted">{answer}</p>
                    </li>
                  ))}
                </ul>
              </Card>
              <Card title="The weekly note" hint={health.note && <When at={health.note.at} />}>
                {health.note ? (
                  <ul class="list">
                    {health.note.lines.map((line) => (
                      <li key={line}>{line}</li>
                    ))}
                  </ul>
                ) : (
                  <Empty>The first comes on Monday.</Empty>
                )}
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </SuitePage>
  );
}

function GoldenSet({ suite, growth, confirmed, baseline }: HealthView): VNode {
  const { balance, week, month, daysSinceAdded, medianAgeDays } = growth;
  if (balance.cases === 0)
    return (
      <Card title="The golden set">
        <Empty>
          It is empty. <a href={suitePath(suite, 'review', { from: 'traffic' })}>Draft the first cases from traffic.</a>
        </Empty>
      </Card>
    );
  const categories = Object.entries(balance.categories);
  const widest = Math.max(...categories.flatMap(([, own]) => [own.share, own.trafficShare ?? 0]));
  const rows = categories.map(([name, own]) => {
    const live = baseline?.categories[name];
    return [
      <>
        <strong>{name}</strong>
        {own.floor !== null && <small>must-pass, floor {own.floor}%</small>}
      </>,
      <div class="pair" role="img" aria-label={`${share(own.share)} of cases, ${share(own.trafficShare)} of traffic`}>
        <span class="served" style={{ width: `${(100 * own.share) / widest}%` }} />
        <span class="tied" style={{ width: `${(100 * (own.trafficShare ?? 0)) / widest}%` }} />
      </div>,
      <>
        {share(own.share)}
        <small>
          {own.cases}, {own.heldOut} held out
        </small>
      </>,
      balance.traffic?.conversations ? share(own.trafficShare) : '–',
      own.toAdd || '–',
      live && live.unscored === 0 ? rate(live) : '–',
    ];
  });
  return (
    <Card title="The golden set">
      <Figures
        items={[
          ['Cases', whole(balance.cases), `Median age: ${counted(medianAgeDays ?? 0, 'day')}`],
          ['Added in 7 days', week.cases, 'The aim is 5 to 15'],
          [
            'Added in 30 days',
            month.cases,
            daysSinceAdded ? `The last, ${counted(daysSinceAdded, 'day')} ago` : undefined,
          ],
          ['Confirmed, not applied', confirmed, confirmed > 0 && <code>changeover review pull</code>],
        ]}
      />
      <Table
        label="Categories"
        columns={[
          'Category',
          'Share of cases and of traffic',
          '>Cases',
          '>Traffic',
          '>Short by',
          `>${baseline?.model ?? 'Live release'}`,
        ]}
        rows={rows}
      />
      <p class="legend">
        <span class="key served" /> Cases <span class="key tied" /> The week's traffic
      </p>
    </Card>
  );
}

function Judge({ suite, calibration, audits }: HealthView): VNode {
  const estimate = (found: Estimate | null | undefined): VNode | string =>
    found ? (
      <>
        {share(found.value)}
        <small>{range(found.range)}</small>
      </>
    ) : (
      '–'
    );
  return (
    <Card
      title="The judge"
      hint={
        calibration && (
          <>
            {calibration.judge} against {calibration.answers} labelled answers, <When at={calibration.at} />. Ranges are
            at 95%.
          </>
        )
      }
      aside={calibration && <Badge word={calibration.verdict} />}
    >
      {calibration ? (
        <>
          {!calibration.current && (
            <Note tone="warn">
              The judge, a rubric or the labels have changed since. It is calibrated again within a day.
            </Note>
          )}
          {calibration.problems.map((problem) => (
            <Note key={problem} tone="warn">
              {problem}
            </Note>
          ))}
          <Figures
            items={[
              ['Agrees with the labels', share(calibration.agreement), range(calibration.intervals.agreement)],
              ['Bad answers caught', share(calibration.failRecall), range(calibration.intervals.failRecall)],
              [
                'Good answers failed',
                share(calibration.falseFailureRate),
                range(calibration.intervals.falseFailureRate),
              ],
              [
                'Kappa',
                known(calibration.kappa, (kappa) => kappa.toFixed(2)),
                calibration.labelledByOne > 0 && `${calibration.labelledByOne} labels are one person's`,
              ],
            ]}
          />
        </>
      ) : (
        <Empty>
          It has not been calibrated here.{' '}
          <a href={suitePath(suite, 'calibration')}>Build a calibration set from production.</a>
        </Empty>
      )}
      {audits.length > 0 && (
        <Table
          label="Blind audits"
          columns={['Blind audit', 'Finding', '>Labelled', '>Agreement', '>Bad answers caught', '>Good answers failed']}
          rows={audits.map(({ day, tasks, done, result }, at) => [
            at === 0 ? <a href={suitePath(suite, 'audit')}>{dayText(day, true)}</a> : dayText(day, true),
            result ? (
              <Badge word={result.drifted ? 'drifted' : 'no drift'} tone={result.drifted ? 'bad' : 'good'} />
            ) : (
              <Badge word="unfinished" />
            ),
            `${done} of ${tasks}`,
            estimate(result?.agreement),
            estimate(result?.failRecall),
            estimate(result?.falseFailureRate),
          ])}
        />
      )}
    </Card>
  );
}
