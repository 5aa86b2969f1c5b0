import { type TemporalSettings, temporalSettings } from '../temporal-config/connection.ts';
import { errorMessage, InputError } from '../util/errors.ts';

/** A variable that is set wrongly is the user's to put right, so it is said with no stack. */
export function temporalSettingsFrom(env: NodeJS.ProcessEnv): TemporalSettings {
  try {
    return temporalSettings(env);
  } catch (error) {
    throw new InputError(errorMessage(error));
  }
}
