export { dailyCheck } from './daily.ts';
export { retirement } from './retirement.ts';
export { rollout } from './rollout.ts';
