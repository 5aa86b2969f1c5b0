import type { SuiteConfig } from '../schema/config.ts';

/** A contradiction between parts of a suite that are each valid alone. */
export interface Inconsistency {
  /** Where it is in the suite, such as ['cases', 12, 'id']. */
  path: (string | number)[];
  message: string;
  /** It is not reported while one of these config keys is invalid, since it may only follow from that. */
  dependsOn?: (keyof SuiteConfig)[];
}
