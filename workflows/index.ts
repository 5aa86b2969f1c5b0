export { dailyCheck } from './daily.ts';
export { onlineArrivals, onlineBaseline, onlineDaily, onlineDays, onlineWeekly } from './online.ts';
export { retirement } from './retirement.ts';
export { rollout } from './rollout.ts';
export { startRoutines } from './routines.ts';
