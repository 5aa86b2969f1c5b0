import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OnlineReport } from '../../../api/online/endpoints.ts';
import { formatDay, sentenceCase } from '../../../format/time.ts';
import { daysBefore } from '../../../util/days.ts';
import { formatPercent } from '../../../util/wording.ts';
import { SegmentedControl } from '../../components/controls.tsx';
import { Card, Empty } from '../../components/layout.tsx';
import { Plot } from '../../components/plot.tsx';
import type { ChartFrame } from './online.tsx';

export function SignalCharts({
  report: { signals, overall, categories },
  frame,
}: {
  report: OnlineReport;
  frame: ChartFrame;
}): VNode {
  const names = [...new Set(signals.map(({ name }) => name))].sort();
  const [chosen, setChosen] = useState('thumbs_down');
  const signal = names.includes(chosen) ? chosen : names[0];
  if (signal === undefined)
    return (
      <Card title="Signals">
        <Empty>The app has sent no signals, such as thumbs or hand-offs, and nobody has asked a question twice.</Empty>
      </Card>
    );

  const lines = categories.map(({ name: category }) => {
    const counts = new Map(
      signals.filter((one) => one.name === signal && one.category === category).map(({ day, count }) => [day, count]),
    );
    const days = overall
      .map(({ day, traffic }) => ({ day, count: counts.get(day) ?? 0, of: traffic[category] ?? 0 }))
      .filter(({ of }) => of > 0);
    const points = days.map(({ day, count, of }) => {
      const week = days.filter((other) => other.day <= day && other.day > daysBefore(day, 7));
      const share = week.reduce((sum, one) => sum + one.count, 0) / week.reduce((sum, one) => sum + one.of, 0);
      return {
        x: Date.parse(day),
        y: 100 * share,
        href: frame.linkTo(day, category, signal),
        title: `${formatDay(day)}: ${count} of ${of}. 7 days: ${formatPercent(share)}.`,
      };
    });
    return { category, points };
  });
  const covers = [0, 2, ...lines.flatMap(({ points }) => points.map(({ y }) => y))];
  return (
    <Card
      title="Signals"
      hint="The share of conversations, over 7 days. Signals point at what to read, and are no score."
      aside={
        <SegmentedControl
          label="Signal"
          options={Object.fromEntries(names.map((name) => [name, sentenceCase(name)]))}
          value={signal}
          onChange={setChosen}
        />
      }
    >
      <div class="multiples">
        {lines.map(({ category, points }) => (
          <div key={category}>
            <h3>{category}</h3>
            <Plot
              {...frame}
              label={`${sentenceCase(signal)} in ${category}`}
              points={points}
              covers={covers}
              bounds={[0, 100]}
              yText={(y) => `${y}%`}
            />
          </div>
        ))}
      </div>
    </Card>
  );
}
