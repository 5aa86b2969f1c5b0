import { formatShortDuration } from '../../format/time.ts';

const BAR_WIDTH = 24;

/** Draws a progress bar on a terminal. When stderr is not a terminal, it writes a line every ten seconds. */
export function progressBar(): (done: number, total: number) => void {
  const { stderr } = process;
  const startedAt = Date.now();
  let shownAt = startedAt;
  return (done, total) => {
    const now = Date.now();
    if (done === total && stderr.isTTY) return void stderr.write('\r\x1b[K');
    if (now - shownAt < (stderr.isTTY ? 100 : 10_000)) return;
    shownAt = now;
    const text = `${done} of ${total}, about ${formatShortDuration(((now - startedAt) * (total - done)) / done)} left`;
    const bar = '#'.repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '.');
    stderr.write(stderr.isTTY ? `\r\x1b[K[${bar}] ${text}` : `${text}\n`);
  };
}
