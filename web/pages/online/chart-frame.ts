import type { PlotProps } from '../../components/plot.tsx';

/** The time axis, marks and links that all charts on the online quality page share. */
export interface ChartFrame extends Pick<PlotProps, 'x' | 'xText' | 'marks'> {
  /** The address that lists the conversations of one day. */
  linkTo(this: void, day: string, category?: string, signal?: string): string;
}
