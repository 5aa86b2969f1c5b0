import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

const HEIGHT = 150;
const MARGIN = { top: 16, right: 10, bottom: 22, left: 40 };

export interface PlotPoint {
  x: number;
  y: number;
  band?: [low: number, high: number] | null;
  /** What it says when pointed at. */
  title: string;
  href?: string;
  /** The line does not join it to the point before. */
  breaks?: boolean;
}

export interface PlotProps {
  label: string;
  points: PlotPoint[];
  /** Smaller dots, with no line. */
  dots?: PlotPoint[];
  x: [first: number, last: number];
  xText: (x: number) => string;
  yText: (y: number) => string;
  /** The axis covers these as well as the points. It never goes past `bounds`. */
  covers: number[];
  bounds: [least: number, most: number];
  levels?: { y: number; label?: string; tone?: 'bad' }[];
  marks?: { x: number; label: string }[];
}

/** Round figures, three to five of them, that take in all the values. */
export function ticksFor(values: number[], [least, most]: PlotProps['bounds']): number[] {
  const [low, high] = [Math.max(least, Math.min(...values)), Math.min(most, Math.max(...values))];
  const step = [1, 2, 5, 10, 20, 25, 50].find((size) => Math.ceil(high / size) - Math.floor(low / size) <= 4) ?? 50;
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: Math.max(2, last - first + 1) }, (_, at) => (first + at) * step);
}

export function Plot({
  label,
  points,
  dots = [],
  x: [first, last],
  xText,
  yText,
  covers,
  bounds,
  levels = [],
  marks = [],
}: PlotProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(300);
  const [pointed, setPointed] = useState<PlotPoint>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 300));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  const ticks = ticksFor([...covers, ...points.map(({ y }) => y)], bounds);
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)];
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, HEIGHT - MARGIN.bottom];
  const across = (x: number): number => left + (last === first ? 0.5 : (x - first) / (last - first)) * (right - left);
  const up = (y: number): number => bottom - ((Math.min(high, Math.max(low, y)) - low) / (high - low)) * (bottom - top);
  const trace = (own: PlotPoint[], y: (point: PlotPoint) => number): string =>
    own.map((point) => `${across(point.x)},${up(y(point))}`).join(' ');
  const lines: PlotPoint[][] = [];
  for (const point of points) if (point.breaks || !lines.at(-1)?.push(point)) lines.push([point]);
  const reach = Math.min(24, (right - left) / Math.max(1, points.length));

  return (
    <div ref={frame} class="plot">
      <svg width={width} height={HEIGHT} role="group" aria-label={label} onPointerLeave={() => setPointed(undefined)}>
        {ticks.map((tick) => (
          <g key={tick}>
            <line class="grid" x1={left} x2={right} y1={up(tick)} y2={up(tick)} />
            <text x={left - 6} y={up(tick) + 4} text-anchor="end">
              {yText(tick)}
            </text>
          </g>
        ))}
        <text x={left} y={HEIGHT - 4}>
          {xText(first)}
        </text>
        <text x={right} y={HEIGHT - 4} text-anchor="end">
          {xText(last)}
        </text>
        {lines.map((own, at) => (
          <g key={at}>
            <polygon
              class="band"
              points={`${trace(own, ({ band, y }) => band?.[0] ?? y)} ${trace(own.toReversed(), ({ band, y }) => band?.[1] ?? y)}`}
            />
            <polyline class="line" points={trace(own, ({ y }) => y)} />
          </g>
        ))}
        {levels.map(({ y, label: text, tone }) => (
          <g key={y} class={`level ${tone ?? ''}`}>
            <line x1={left} x2={right} y1={up(y)} y2={up(y)} />
            <text x={right} y={up(y) - 4} text-anchor="end">
              {text}
            </text>
          </g>
        ))}
        {marks.map(({ x, label: text }) => (
          <g key={x} class="mark">
            <line x1={across(x)} x2={across(x)} y1={top - 2} y2={bottom} />
            <text x={across(x)} y={top - 5} text-anchor={across(x) > right - 50 ? 'end' : 'middle'}>
              {text}
            </text>
          </g>
        ))}
        {dots.map(({ x, y }) => y >= low && <circle key={x} class="dot" cx={across(x)} cy={up(y)} r="1.6" />)}
        {points.map((point, at) => {
          const shape = (
            <g class="point" onPointerEnter={() => setPointed(point)}>
              <rect x={across(point.x) - reach / 2} width={reach} y={top} height={bottom - top} />
              <circle
                cx={across(point.x)}
                cy={up(point.y)}
                r={point === pointed ? 4.5 : points.length > 20 && at < points.length - 1 ? 0 : 3}
              />
            </g>
          );
          // One stop for each chart. The page that it opens steps from day to day.
          return point.href ? (
            <a key={at} href={point.href} aria-label={point.title} tabindex={at === points.length - 1 ? 0 : -1}>
              {shape}
            </a>
          ) : (
            shape
          );
        })}
      </svg>
      <p class="caption">{(pointed ?? points.at(-1))?.title}</p>
    </div>
  );
}
