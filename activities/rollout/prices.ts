import { priceOf } from '../../project/schema/suite.ts';
import { comparablePrices, type Price } from '../../providers/price.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import type { GateContext } from './gate-activity.ts';

/** The prices at which the two arms are compared. */
export function armPrices({ suite, baseline, candidate }: GateContext): Record<Arm, Price | undefined> {
  return comparablePrices(priceOf(suite, baseline.release), priceOf(suite, candidate.release));
}

/** Those prices, as a step's evidence holds them. */
export function usedPrices(context: GateContext): Price[] {
  return Object.values(armPrices(context)).filter((price) => price !== undefined);
}
