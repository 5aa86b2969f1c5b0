import type { ModelView } from '../api/models/endpoints.ts';

/** Says that the provider has withdrawn a model, or that its retirement date has come. Otherwise it is undefined. */
export function endOfLife({ gone, daysLeft }: Pick<ModelView, 'gone' | 'daysLeft'>): 'gone' | 'retired' | undefined {
  if (gone) return 'gone';
  return daysLeft !== null && daysLeft <= 0 ? 'retired' : undefined;
}
