import { dayOf, daysBefore, daysUntil } from '../../util/days.ts';
import type { ModelInUse } from './models.ts';
import { nextSteps } from './next-steps.ts';

const DAYS_BEFORE = [180, 90, 60, 30, 14, 7, 1, 0];

export interface Reminders {
  /**
   * The latest reminder whose day has come, which may already have been sent. Earlier ones that were missed are
   * skipped.
   */
  due?: { key: string; text: string };
  /** When the next reminder is due. Absent once there are no more. */
  nextAt?: number;
}

export function remindersAt(model: ModelInUse, now: number): Reminders {
  const { id, retiresOn, lastSafeStart } = model;
  if (!retiresOn) return {};
  const days = DAYS_BEFORE.map((before) => daysBefore(retiresOn, before))
    .concat(lastSafeStart ?? [])
    .sort();
  const due = days.findLast((day) => day <= dayOf(now));
  const next = days.find((day) => day > dayOf(now));
  return {
    ...(due && { due: { key: `model-${id}:${retiresOn}:${due}`, text: reminderText(model, retiresOn, now) } }),
    ...(next && { nextAt: Date.parse(next) }),
  };
}

/** The days left are counted from now and not from the reminder's own day, since it can be sent late. */
function reminderText(model: ModelInUse, retiresOn: string, now: number): string {
  const { release, lastSafeStart } = model;
  const left = daysUntil(retiresOn, now);
  const when = left === 0 ? 'today' : left === 1 ? 'tomorrow' : `in ${left} days`;
  const headline = `${release.model} ${left < 0 ? 'retired' : `retires ${when},`} on ${retiresOn}.`;
  const start = lastSafeStart && left > 0 ? [startBy(lastSafeStart, dayOf(now))] : [];
  return [headline, ...start, nextSteps(model, { ended: left <= 0 })].join(' ');
}

function startBy(day: string, today: string): string {
  if (day === today) return 'Today is the last day on which a rollout can safely start.';
  return day > today
    ? `A rollout must start by ${day}.`
    : `The last safe start was ${day}, so a rollout started now may not finish in time.`;
}
